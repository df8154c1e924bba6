package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
)

// Revive starts the first master's kubelet on restored data.
type Revive struct{}

// Plan describes the step.
func (a Revive) Plan() graph.Step {
	return graph.Step{Name: "start kubelet", Action: a, Changes: graph.Create.Of("a Kubernetes node")}
}

func (Revive) run(ctx context.Context, t task) error {
	authority, err := t.ReadAuthority(ctx)
	if err != nil {
		return err
	}
	script, err := t.view().Revive(authority.Kubernetes)
	if err != nil {
		return err
	}
	if err := t.here().Do(ctx, script); err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.Stage = state.Joined })
}
