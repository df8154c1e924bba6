package steps

import (
	"context"
	"time"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// Verify checks that DNS answers the pods of a new node, which then counts as ready.
type Verify struct{}

// Plan describes the step.
func (a Verify) Plan() graph.Step {
	return graph.Step{Name: "verify", Action: a, Changes: graph.Create.Of("a check that it works")}
}

func (Verify) run(ctx context.Context, t task) error {
	var err error
	switch {
	case !t.n.HasKubelet():
	case t.podless() && t.State().Spec.Network.CNI == spec.NoCNI:
		t.tell(events.Warning, t.n.Name+" will be Ready once you have installed a pod network")
	case t.podless():
		if err = t.awaitNode(ctx, ""); err != nil {
			return err
		}
		fallthrough
	default:
		err = t.here().Do(ctx, t.view().NetworkCheck(3*time.Minute, t.Seen.RestrictsDNS))
	}
	if err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.Stage, n.Automatic, n.Choice = state.Ready, false, nil })
}
