// Package graph holds a plan's steps as data, and runs each as soon as what it needs is done.
package graph

import (
	"reflect"
	"slices"
)

// Effect is what a Change does to something that exists, from least to most.
type Effect string

// The effects.
const (
	Create  Effect = "create"
	Update  Effect = "change"
	Restart Effect = "restart"
	Destroy Effect = "destroy"
)

// Change is one line of a plan.
type Change struct {
	Effect Effect `json:"effect"`
	What   string `json:"what"`
	// Path is set for a file whose Diff can be shown.
	Path string `json:"path,omitempty"`
	Diff string `json:"diff,omitempty"`
}

// Of returns a change with this effect for each thing.
func (e Effect) Of(things ...string) []Change {
	changes := make([]Change, len(things))
	for i, what := range things {
		changes[i] = Change{Effect: e, What: what}
	}
	return changes
}

// Disrupts reports whether it restarts or destroys something.
func (c Change) Disrupts() bool { return c.Effect == Restart || c.Effect == Destroy }

// Step is one action, on one node or (with no Node) on the cluster.
type Step struct {
	Node string `json:"node,omitempty"`
	Name string `json:"step"`
	// Action is a comparable value that says what it does. Whoever runs the graph knows how.
	Action any `json:"-"`
	// Phases are those that the step belongs to.
	Phases  []string `json:"-"`
	Changes []Change `json:"changes,omitempty"`
	// Needs must succeed first. After need only have ended.
	Needs, After []*Step `json:"-"`
}

// In returns the step as a part of these phases.
func (s Step) In(phases ...string) Step {
	s.Phases = phases
	return s
}

// Meeting reports whether the step only gathers others, so that many steps can
// wait for many without an edge for each pair. Nobody is shown one.
func (s *Step) Meeting() bool { return s.Action == nil }

// Does reports whether the step's action is of the same type as one of these.
func (s *Step) Does(actions ...any) bool {
	return slices.ContainsFunc(actions, func(action any) bool { return reflect.TypeOf(action) == reflect.TypeOf(s.Action) })
}

// Graph is a list of steps, in which each comes after all that it waits for.
type Graph []*Step

// Work returns the steps that are not meetings.
func (g Graph) Work() Graph { return slices.DeleteFunc(slices.Clone(g), (*Step).Meeting) }

// Has reports whether any change has the effect.
func (g Graph) Has(effect Effect) bool {
	return slices.ContainsFunc(g, func(s *Step) bool { return s.Has(effect) })
}

// Has reports whether any of the step's changes has the effect.
func (s *Step) Has(effect Effect) bool {
	return slices.ContainsFunc(s.Changes, func(c Change) bool { return c.Effect == effect })
}

// Disrupts reports whether any of the step's changes does.
func (s *Step) Disrupts() bool { return slices.ContainsFunc(s.Changes, Change.Disrupts) }

// Label names the step, with its node.
func (s *Step) Label() string {
	if s.Node == "" {
		return s.Name
	}
	return s.Node + ": " + s.Name
}

// Keep turns each step that is not wanted into a meeting, so that the others
// keep their order. It returns those steps, and which of them a wanted one needs.
func (g Graph) Keep(wanted func(*Step) bool) (dropped, needed Graph) {
	isNeeded := map[*Step]bool{}
	for _, s := range slices.Backward(g) {
		keep := !s.Meeting() && wanted(s)
		if keep || isNeeded[s] {
			for _, need := range s.Needs {
				isNeeded[need] = true
			}
		}
		if keep || s.Meeting() {
			continue
		}
		was := *s
		dropped = append(dropped, &was)
		if isNeeded[s] {
			needed = append(needed, &was)
		}
		s.Action, s.Changes = nil, nil
	}
	slices.Reverse(dropped)
	slices.Reverse(needed)
	return dropped, needed
}
