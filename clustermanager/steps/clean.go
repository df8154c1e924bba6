package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// Clean takes what hk put there off one of the user's hosts.
type Clean struct{}

// Plan describes the step.
func (a Clean) Plan(n state.Node) graph.Step {
	return graph.Step{Name: "clean", Action: a, Changes: graph.Destroy.Of("all that hk put on " + n.Address)}
}

func (Clean) run(ctx context.Context, t task) error {
	return t.here().Do(ctx, node.Script{Text: scripts.Clean, Job: "clean", Vars: map[string]string{"cluster": t.State().ID}})
}
