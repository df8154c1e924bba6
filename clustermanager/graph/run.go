package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hk/hk/clustermanager/events"
)

// Runner runs graphs.
type Runner struct {
	// Do carries out one step.
	Do      func(ctx context.Context, step *Step) error
	Publish func(events.Event)
	// Halt is asked before each step, which is skipped if it says so.
	Halt func(*Step) bool
}

// ErrPostponed is the outcome of a step that was stopped so that the next plan can go on with it. That is no failure.
var ErrPostponed = errors.New("it goes on in the next round")

// Failure is a step that did not succeed.
type Failure struct {
	Step *Step
	Err  error
}

func (f Failure) Error() string { return fmt.Sprintf("%s: %v", f.Step.Label(), f.Err) }

func (f Failure) Unwrap() error { return f.Err }

// progress is a step's part in a run.
type progress struct {
	*Step
	// awaited counts the steps that have yet to end before it, and next has those that wait for it.
	awaited atomic.Int32
	next    []*progress
	// ok and err are written by the step's goroutine, and read once it has ended.
	ok  bool
	err error
}

// Run runs every step that can run, and returns a Failure for each that failed. A failure
// stops only the steps that need it. A step has a goroutine only once its turn has come.
func (r Runner) Run(ctx context.Context, g Graph) []error {
	all := make(map[*Step]*progress, len(g))
	for _, s := range g {
		p := &progress{Step: s}
		for _, earlier := range slices.Concat(s.Needs, s.After) {
			all[earlier].next = append(all[earlier].next, p)
			p.awaited.Add(1)
		}
		all[s] = p
		r.tell(s, events.Planned, "")
	}
	var running sync.WaitGroup
	var start func(*progress)
	start = func(p *progress) {
		running.Go(func() {
			ready := !slices.ContainsFunc(p.Needs, func(need *Step) bool { return !all[need].ok })
			p.ok, p.err = r.run(ctx, p.Step, ready)
			for _, next := range p.next {
				if next.awaited.Add(-1) == 0 {
					start(next)
				}
			}
		})
	}
	for _, s := range g {
		if len(s.Needs)+len(s.After) == 0 {
			start(all[s])
		}
	}
	running.Wait()

	var failures []error
	for _, s := range g {
		if err := all[s].err; err != nil {
			failures = append(failures, Failure{s, err})
		}
	}
	return failures
}

func (r Runner) run(ctx context.Context, s *Step, ready bool) (bool, error) {
	if s.Meeting() {
		return ready, nil
	}
	if !ready || ctx.Err() != nil || r.Halt(s) {
		r.tell(s, events.Skipped, "")
		return false, nil //nolint:nilerr // The caller reports why the run stopped, once.
	}

	r.tell(s, events.Started, "")
	err := r.Do(ctx, s)
	switch {
	case err == nil:
		r.tell(s, events.Done, "")
	case errors.Is(err, ErrPostponed):
		r.tell(s, events.Skipped, err.Error())
		return false, nil
	case ctx.Err() != nil:
		r.tell(s, events.Failed, "interrupted")
		return false, nil //nolint:nilerr // An interruption is not the step's failure.
	default:
		r.tell(s, events.Failed, err.Error())
	}
	return err == nil, err
}

func (r Runner) tell(s *Step, status events.Status, message string) {
	if !s.Meeting() {
		r.Publish(events.Event{Node: s.Node, Step: s.Name, Status: status, Message: message})
	}
}

// Afterwards returns a context for tidying up, which gets a moment even after an interruption.
func Afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
}
