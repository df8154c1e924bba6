package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hk/hk/clustermanager/autoscale"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner"
)

const (
	// shortestRound lets a burst of pods arrive whole, and each round get somewhere.
	shortestRound = 5 * time.Second
	// failuresTogether lets orders that fail alike do so in one round.
	failuresTogether = time.Second
	// mostFalseAlarms ends the watch in a run whose rounds keep ending for nothing.
	mostFalseAlarms = 3
)

// A preemption ends a round early, so that the next can add nodes beside the rest of the run's work. Only one run at a time
// may change a cluster, so this is how growth gets past an upgrade, a repair, or servers that are still starting.
type preemption struct {
	state   *state.State
	asked   context.Context
	ask     context.CancelCauseFunc
	enabled bool

	mu sync.Mutex
	// inTurn has the nodes that have been disrupted, started or verified in this round. What is left to do on them is finished first.
	inTurn map[string]bool
}

// watchDemand returns a round's preemption, and what ends its watch for pods.
func (r *run) watchDemand(ctx context.Context) (p *preemption, stop func()) {
	p = &preemption{state: r.State(), inTurn: map[string]bool{}}
	p.asked, p.ask = context.WithCancelCause(context.WithoutCancel(ctx))
	p.enabled = r.mayGrowLater() && r.State().Spec.Autoscales() && !r.plan.Rescue && len(r.plan.Graph.Work()) > 0 && r.falseAlarms < mostFalseAlarms
	ctx, cancel := context.WithCancel(ctx)
	var watch sync.WaitGroup
	if p.enabled {
		earliest := time.Now().Add(shortestRound)
		watch.Go(func() {
			if wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (bool, error) { return r.mayGrow(), nil }) != nil {
				return
			}
			scaling, err := r.AwaitDemand(ctx, true, true)
			// A removal has to be called off before it is too late.
			if err == nil && !slices.ContainsFunc(scaling.Actions, func(a autoscale.Action) bool { return a.Verb == autoscale.Keep }) {
				err = provisioner.Sleep(ctx, time.Until(earliest))
			}
			if err == nil {
				p.ask(graph.ErrPostponed)
			}
		})
	}
	return p, func() { cancel(); watch.Wait() }
}

func (p *preemption) happened() bool { return p.asked.Err() != nil }

// halts reports whether a step is left to the next round.
func (p *preemption) halts(step *graph.Step) bool {
	return p.happened() && (!p.finishes(step) || p.interrupts(step))
}

func (p *preemption) finishes(step *graph.Step) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inTurn[step.Node]
}

// interrupts is true of the steps that may wait long, and that leave nothing out of service when they are stopped.
func (p *preemption) interrupts(step *graph.Step) bool {
	n := p.state.Node(step.Node)
	isNew := n != nil && n.InMotion() && !n.IsControl() && !n.Leaving && !p.finishes(step)
	return isNew || step.Does(steps.Drain{}, steps.Install{}, steps.Publish{})
}

func (p *preemption) around(do func(context.Context, *graph.Step) error) func(context.Context, *graph.Step) error {
	return func(ctx context.Context, step *graph.Step) error {
		if !p.enabled {
			return do(ctx, step)
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		if p.interrupts(step) {
			defer context.AfterFunc(p.asked, func() { cancel(graph.ErrPostponed) })()
		}
		err := do(ctx, step)
		switch isAutomatic := automatic(p.state, step); {
		case err != nil && errors.Is(context.Cause(ctx), graph.ErrPostponed):
			return graph.ErrPostponed
		case err != nil && isAutomatic:
			time.AfterFunc(failuresTogether, func() { p.ask(graph.ErrPostponed) })
		case err == nil && step.Node != "" && (step.Does(steps.Verify{}) || !isAutomatic && (step.Disrupts() || step.Does(steps.Start{}))):
			p.mu.Lock()
			defer p.mu.Unlock()
			p.inTurn[step.Node] = true
		}
		return err
	}
}

// absorbFailures takes back the autoscaler's decisions that have failed, and returns the problems that are the run's own.
func (r *run) absorbFailures(problems []error) (own []error) {
	before := r.State()
	for _, problem := range problems {
		failure, isStep := errors.AsType[graph.Failure](problem)
		var nodes []state.Node
		if isStep && before.Phase == state.Established {
			nodes = before.Where(func(n state.Node) bool { return n.Automatic && undoes(failure, n) })
		}
		if len(nodes) == 0 {
			own = append(own, problem)
		}
		for _, n := range nodes {
			if now := r.State().Node(n.Name); now != nil && now.Leaving == n.Leaving { // its first failure
				r.unsettled = true
				own = append(own, list(r.giveUp(n, failure.Err, r.events.Redact(failure.Error())))...)
			}
		}
	}
	return own
}

// undoes reports whether a failure speaks against the decision about a node. A removal that has got past its drain is only tried again.
func undoes(failure graph.Failure, n state.Node) bool {
	own := failure.Step.Node == n.Name
	if !n.Leaving {
		return own
	}
	return n.Member() && (steps.PrecedesRemoval(failure.Step) || own && (failure.Step.Does(steps.Drain{}) || errors.Is(failure.Err, steps.ErrLocalVolumes)))
}

// scaleAgain is the autoscaler's part in a later round. Nothing is removed there that the preview did not show.
func (r *run) scaleAgain(ctx context.Context) {
	if !r.mayGrow() || !r.unsettled {
		return
	}
	refills := r.traits.Autoscales && r.State().Operation.SetAside == nil
	acted, err := r.scale(ctx, func(a autoscale.Action) bool { return a.Grows() || refills && a.Verb == autoscale.OrderSpare })
	if err != nil {
		r.events.Publish(events.Event{Status: events.Warning, Message: err.Error()})
	}
	if r.falseAlarms++; acted {
		r.falseAlarms = 0
	}
}

// tellDecisions passes on those that are in the state now, and reports whether there were any.
func (r *run) tellDecisions() bool {
	decisions := r.decisions
	r.decisions = nil
	for _, d := range decisions {
		if r.events.Publish(events.Event{Status: events.Info, Message: d.Message}); r.options.Decided != nil {
			r.options.Decided(d)
		}
	}
	return len(decisions) > 0
}

// announce writes the last decision's findings to Kubernetes.
func (r *run) announce(ctx context.Context) {
	if r.scaling == nil {
		return
	}
	if err := r.Announce(ctx, *r.scaling); err != nil && ctx.Err() == nil {
		r.events.Publish(events.Event{Status: events.Warning, Message: "the autoscaler's findings were not written to Kubernetes: " + err.Error()})
	}
	r.scaling = nil
}
