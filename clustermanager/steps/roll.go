package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// Roll is Apply for a change that restarts something. It waits until the cluster can do without the node.
type Roll struct{ Component string }

// Plan describes the step as Apply does, and names what it restarts.
func (a Roll) Plan(s *state.State, wants desired.State, c node.Component, d node.Difference) graph.Step {
	return graph.Step{Name: title(a.Component), Action: a, Changes: append(componentChanges(s, wants, c, d), graph.Restart.Of(c.Restarts)...)}
}

func (a Roll) run(ctx context.Context, t task) error {
	if err := t.gate(ctx, a.Component == component.EtcdName); err != nil {
		return err
	}
	return Apply(a).run(ctx, t)
}
