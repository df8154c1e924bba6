package daemon

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

var errPaused = errors.New("the daemon is paused")

// change plans a task afresh, and runs it. It reports whether any step began.
func (k *keeper) change(ctx context.Context, t task, file *spec.Cluster) (began bool, err error) {
	ch, err := k.plan(ctx, t, file)
	if err != nil {
		return false, err
	}
	defer ch.Close()
	if k.paused(k.name) { // planning takes a while
		return false, errPaused
	}
	if t.kind == state.Apply && ch.Interrupts() {
		return false, errors.New("it restarts or removes something, which is left for hk cluster apply")
	}

	service := events.NewService()
	stream := service.Subscribe()
	var reading sync.WaitGroup
	reading.Go(func() {
		for e := range stream {
			// Only once a step starts is the lease known to be this daemon's.
			if e.Status == events.Started && !began {
				began = true
				k.tell(Began, t.why)
			}
			if e.Status == events.Done || e.Status == events.Failed || e.Status == events.Warning {
				k.journal.add(Event{Cluster: k.name, Kind: Step, Node: e.Node, Message: strings.TrimSuffix(e.Step+": "+string(e.Status)+": "+e.Message, ": ")})
			}
		}
	})
	err = ch.Run(ctx, service)
	reading.Wait()
	return began, err
}

func (k *keeper) plan(ctx context.Context, t task, file *spec.Cluster) (*clustermanager.Change, error) {
	options := clustermanager.Options{MaxUnavailable: 1}
	switch {
	case t.resumes:
		return k.manager.Resume(ctx, k.name, state.Operation{Kind: t.kind, Request: t.of}, options)
	case t.kind == state.RenewCerts:
		return k.manager.RenewCertificates(ctx, k.name, options)
	case t.kind == state.PowerCycle:
		return k.manager.PowerCycle(ctx, k.name, t.of, options)
	case t.kind == state.ReplaceNode:
		return k.manager.ReplaceNode(ctx, k.name, t.of, options)
	case t.kind == state.Apply:
		return k.manager.Apply(ctx, k.name, file, options)
	}
	return k.manager.Mend(ctx, k.name, options)
}
