package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
)

// Establish forbids another init. The clouds come last, since their mark alone
// does not say which master works. A step of the cluster's does only that part.
type Establish struct{}

// Plan describes the step on the first master.
func (a Establish) Plan() graph.Step {
	return graph.Step{Name: "establish", Action: a, Changes: graph.Create.Of("a record that the cluster exists, so that hk never starts an empty one in its place")}
}

// PlanInClouds describes the step of the cluster's.
func (a Establish) PlanInClouds() graph.Step {
	return graph.Step{Name: "establish", Action: a, Changes: graph.Update.Of("record in the cloud that the cluster exists, so that hk never starts an empty one in its place")}
}

func (Establish) run(ctx context.Context, t task) error {
	if t.step.Node != "" {
		if err := t.Live.Update(func(s *state.State) { s.Phase, s.Node(t.n.Name).Stage = state.Established, state.Joined }); err != nil {
			return err
		}
		if err := t.ShareState(ctx); err != nil {
			return err
		}
	}
	for _, cloud := range t.Clouds {
		if err := cloud.MarkEstablished(ctx); err != nil {
			return err
		}
	}
	return nil
}
