package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
)

// Retire ends the votes of all leaving masters at once, and tells those that
// stay: a state that still counted a dead one could lack a majority.
type Retire struct{}

// Plan describes the step.
func (a Retire) Plan() graph.Step {
	return graph.Step{Name: "retire", Action: a}
}

func (Retire) run(ctx context.Context, t task) error {
	voted := false
	err := t.Live.Update(func(s *state.State) {
		for i, n := range s.Nodes {
			if n.Name == t.n.Name || t.n.IsMaster() && n.IsMaster() && n.Leaving {
				s.Nodes[i].Stage, voted = state.Retired, voted || n.IsMaster() && n.Member()
			}
		}
	})
	if err != nil || !voted {
		return err
	}
	return t.ShareState(ctx)
}
