package steps

import (
	"context"
	"errors"
	"slices"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// ClearCloud deletes what the servers of a deleted cluster shared in one cloud.
type ClearCloud struct{ Provider string }

// Plan describes the step.
func (a ClearCloud) Plan(shared []provisioner.Resource) graph.Step {
	s := graph.Step{Name: "clear " + a.Provider, Action: a}
	for _, r := range shared {
		if !r.Kept {
			s.Changes = append(s.Changes, graph.Destroy.Of(r.Kind+" "+r.Name)...)
		}
	}
	return s
}

func (a ClearCloud) run(ctx context.Context, t task) error {
	// From here on, a project that holds nothing of the cluster may be the right one.
	if err := t.Live.Update(func(s *state.State) {
		s.Leftovers = slices.DeleteFunc(slices.Clone(s.Leftovers), func(r provisioner.Resource) bool { return r.Provider == a.Provider })
		s.Nodes = slices.DeleteFunc(s.Nodes, func(n state.Node) bool { return n.Provider == a.Provider })
	}); err != nil {
		return err
	}
	err := t.Clouds[a.Provider].Destroy(ctx)
	if err == nil {
		return nil
	}
	return errors.Join(err, t.Live.Update(func(s *state.State) {
		for _, r := range t.Seen.Clouds[a.Provider].Shared {
			r.Provider = a.Provider
			s.Leftovers = append(slices.Clip(s.Leftovers), r)
		}
	}))
}
