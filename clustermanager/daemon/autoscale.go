package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/autoscale"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/state"
)

const (
	// busyRetry is how soon growth is tried again while someone else holds the cluster.
	busyRetry = 10 * time.Second
	// mostUnplaced bounds the notices about pending pods.
	mostUnplaced = 5
)

// scaleTask carries out a decision, within a daemon's unfinished change if there is one.
// One that has changed nothing leaves the serial as it was, and so waits before it is tried again.
func scaleTask(s *state.State, d autoscale.Decision) task {
	var lines []string
	for _, a := range d.Actions {
		lines = append(lines, a.String())
	}
	t := task{request: ops.Autoscale(), taskID: taskID{"autoscale", fmt.Sprint(s.Serial, lines)}, grows: d.Grows(), detail: some(lines)}
	if o := s.Operation; o != nil && o.Unattended && !o.Traits().Disposable {
		t.request = ops.Resume(*o)
	}
	return t
}

// mayGrow reports whether a daemon may add nodes in this state.
func mayGrow(s *state.State) bool {
	return s.AtRest() || s.AwaitsTurns() || s.Operation != nil && s.Operation.Unattended && !s.Operation.Traits().Disposable
}

// noteUnplaced tells of the pods that wait in vain.
func noteUnplaced(d autoscale.Decision, f *findings) {
	for _, u := range d.Unplaced[:min(len(d.Unplaced), mostUnplaced)] {
		f.notef("unplaced "+u.Why, "%s", u)
	}
}

// wait passes the time until the next round. Meanwhile it watches for pods that need a node, and acts on them at once.
func (k *keeper) wait(ctx context.Context) {
	pause := k.Interval
	if k.growthWaits {
		pause = min(pause, busyRetry)
	}
	waiting, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	demand := make(chan autoscale.Decision, 1)
	go func() {
		defer close(demand)
		if k.watched == nil {
			<-waiting.Done()
		} else if d, err := k.monitor.AwaitDemand(waiting, !k.idle()); err == nil {
			demand <- d
		}
	}()
	select {
	case <-k.woken:
		cancel()
		<-demand
		clear(k.attempts)
		k.closeMonitor()
	case d, due := <-demand:
		if !due || k.idle() {
			return
		}
		// The change makes an observation of its own, so one before it would only cost time.
		if t := scaleTask(k.watched, d); k.attempts[t.taskID] == nil && mayGrow(k.watched) {
			k.try(ctx, t)
		}
	}
}

// idle reports whether the daemon is to change nothing.
func (k *keeper) idle() bool { return k.DryRun || k.paused(k.name) }
