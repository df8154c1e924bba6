package graph

import (
	"context"
	"fmt"
	"sync"

	"github.com/hk/hk/clustermanager/events"
)

// Runner runs graphs.
type Runner struct {
	// Do carries out one step.
	Do      func(ctx context.Context, step *Step) error
	Publish func(events.Event)
	// Halt is asked before each step. Once it returns an error, none is started.
	Halt func() error
}

// Failure is a step that did not succeed.
type Failure struct {
	Node, Step string
	Err        error
}

func (f Failure) Error() string {
	if f.Node == "" {
		return fmt.Sprintf("%s: %v", f.Step, f.Err)
	}
	return fmt.Sprintf("%s: %s: %v", f.Node, f.Step, f.Err)
}

func (f Failure) Unwrap() error { return f.Err }

// outcome is written by a step's own goroutine, and read once ended is closed.
type outcome struct {
	ended chan struct{}
	ok    bool
	err   error
}

// Run runs every step that can run, and returns a Failure for each that failed. A failure
// stops only the steps that need it.
func (r Runner) Run(ctx context.Context, g Graph) []error {
	outcomes := make(map[*Step]*outcome, len(g))
	for _, s := range g {
		outcomes[s] = &outcome{ended: make(chan struct{})}
		r.tell(s, events.Planned, "")
	}
	var running sync.WaitGroup
	for _, s := range g {
		running.Go(func() {
			defer close(outcomes[s].ended)
			outcomes[s].ok, outcomes[s].err = r.run(ctx, s, outcomes)
		})
	}
	running.Wait()

	var failures []error
	for _, s := range g {
		if err := outcomes[s].err; err != nil {
			failures = append(failures, Failure{s.Node, s.Name, err})
		}
	}
	return failures
}

func (r Runner) run(ctx context.Context, s *Step, outcomes map[*Step]*outcome) (bool, error) {
	ready := true
	for _, need := range s.Needs {
		<-outcomes[need].ended
		ready = ready && outcomes[need].ok
	}
	for _, earlier := range s.After {
		<-outcomes[earlier].ended
	}
	if s.Meeting() {
		return ready, nil
	}
	if !ready || ctx.Err() != nil || r.Halt() != nil {
		r.tell(s, events.Skipped, "")
		return false, nil //nolint:nilerr // The caller reports why the run stopped, once.
	}

	r.tell(s, events.Started, "")
	err := r.Do(ctx, s)
	switch {
	case err == nil:
		r.tell(s, events.Done, "")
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
