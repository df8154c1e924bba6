// Package steps has the actions that a plan is made of. Each has a file of its own, which says
// what it would change and how it runs. Each can be repeated after an interruption.
package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"

	"github.com/hk/hk/provisioner"
)

// stepTimeout ends a step that hangs in a way that none of its own deadlines foresaw.
const stepTimeout = 45 * time.Minute

// action is what a step does. Each is a type of this package, in a file of its own.
type action interface {
	run(ctx context.Context, t task) error
}

// Later stands in a preview for what a later round does. It is never run.
// Only limits it to the restarts of one component.
type Later struct{ Only string }

// ComponentOf returns the component that a step applies, or "".
func ComponentOf(step *graph.Step) string {
	switch a := step.Action.(type) {
	case Apply:
		return a.Component
	case Roll:
		return a.Component
	}
	return ""
}

// task is one step being done.
type task struct {
	*Round
	step *graph.Step
	// n is the step's node as the state had it when the step began.
	n state.Node
	// pause lets it pause etcd's clients only once, however often it tries to hand on the lead.
	pause *sync.Once
}

func (t task) tell(status events.Status, message string) {
	t.Events.Publish(events.Event{Node: t.step.Node, Step: t.step.Name, Status: status, Message: message})
}

func (t task) waiting(message string) { t.tell(events.Waiting, message) }

func (t task) output(line string) {
	if strings.HasPrefix(line, "waiting for ") {
		t.waiting(line)
	} else {
		t.tell(events.Output, line)
	}
}

// on returns a node to work on, whose output is the step's.
func (t task) on(n state.Node) node.Node { return node.Node{Shell: t.Host(n), Output: t.output} }

// here returns the step's own node to work on.
func (t task) here() node.Node { return t.on(t.n) }

func (t task) desired() desired.State { return desired.New(t.State(), t.Values) }

// view returns the node's components, by the latest state and facts.
func (t task) view() component.Node { return t.desired().Node(t.n, t.Facts(t.n.Name)) }

func (t task) updateNode(change func(*state.Node)) error { return t.Live.UpdateNode(t.n.Name, change) }

// final marks an error that waiting cannot repair.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// await repeats check until it succeeds, and shows what is awaited and the last error.
func (t task) await(ctx context.Context, limit time.Duration, what string, check func() error) error {
	began := time.Now()
	told := began.Add(-4 * time.Second)
	for {
		err := check()
		if _, stop := errors.AsType[final](err); err == nil || stop {
			return err
		}
		waited := time.Since(began)
		if waited > limit {
			return fmt.Errorf("gave up after %s waiting for %s: %w", limit, what, err)
		}
		if time.Since(told) > 5*time.Second {
			t.waiting(fmt.Sprintf("waiting for %s: %v", what, err))
			told = time.Now()
		}
		if err := provisioner.Sleep(ctx, min(200*time.Millisecond+waited/20, 2*time.Second)); err != nil {
			return err
		}
	}
}

func (t task) maintain(ctx context.Context, work string) error {
	return t.here().Do(ctx, node.Script{Text: scripts.Maintain, Job: "maintain", Args: []string{work}})
}

// planned reports whether this round has a step of that type on the same node.
func (t task) planned(a action) bool {
	return slices.ContainsFunc(t.Graph, func(s *graph.Step) bool { return s.Does(a) && s.Node == t.n.Name })
}
