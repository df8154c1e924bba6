package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
)

// Patch installs OS updates.
type Patch struct{}

// Plan describes the step.
func (a Patch) Plan() graph.Step {
	return graph.Step{Name: "update packages", Action: a, Changes: graph.Update.Of("install OS updates")}
}

func (Patch) run(ctx context.Context, t task) error {
	if err := t.maintain(ctx, "patch"); err != nil {
		return err
	}
	_, err := t.Refresh(ctx, t.n)
	return err
}
