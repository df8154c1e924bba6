package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// Register gives the Node its labels, taints and pod range, and waits until a new one is Ready.
type Register struct{}

// Plan describes the step for a Node that lacks some of its marks.
func (a Register) Plan(lacks []string) graph.Step {
	return graph.Step{Name: "register", Action: a, Changes: graph.Update.Of(lacks...)}
}

// PlanNew describes the step where there is no Node yet.
func (a Register) PlanNew() graph.Step {
	return graph.Step{Name: "register", Action: a, Changes: graph.Create.Of("labels, taints and pod range")}
}

func (Register) run(ctx context.Context, t task) error {
	if err := t.mark(ctx); err != nil || t.n.Stage == state.Ready || t.podless() {
		return err
	}
	return t.awaitNode(ctx, "")
}

func (t task) mark(ctx context.Context) error {
	marks, facts := t.desired().Marks(t.n), t.view().Facts
	marks.Size = provisioner.Size{CPUs: facts.CPUs, MemoryMiB: facts.MemoryMiB}
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.Mark(ctx, t.n.Name, marks) })
}
