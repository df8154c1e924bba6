package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
)

// Lease takes the lease on a new cluster, once its masters answer.
type Lease struct{}

// Plan describes the step.
func (a Lease) Plan() graph.Step {
	return graph.Step{Name: "lease", Action: a}
}

func (Lease) run(ctx context.Context, t task) error {
	if t.Lease.Taken() {
		return nil
	}
	if err := t.Lease.Take(ctx); err != nil {
		return err
	}
	return t.ShareState(ctx)
}
