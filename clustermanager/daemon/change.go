package daemon

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/state"
)

var errPaused = errors.New("the daemon is paused")

// change plans a task afresh, and runs it. It reports whether any step began.
func (k *keeper) change(ctx context.Context, t task) (began bool, err error) {
	ch, err := k.manager.Change(ctx, k.name, t.request, engine.Options{MaxUnavailable: 1, Decided: func(d state.Decision) {
		k.tell(Decided, d.Message)
		k.metrics.decisions.WithLabelValues(k.name, d.Pool, d.Action, d.Reason).Inc()
	}})
	if err != nil {
		return false, err
	}
	defer ch.Close()
	if k.paused(k.name) { // planning takes a while
		return false, errPaused
	}
	if t.request.Command.Traits().Reconciles && ch.Interrupts() {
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
