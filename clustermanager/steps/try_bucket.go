package steps

import (
	"context"
	"fmt"

	"github.com/hk/hk/clustermanager/graph"
)

// TryBucket has a master write to the backups' bucket as its schedule would, so that a wrong setting shows now and not when a backup is needed.
type TryBucket struct{}

// Plan describes the step.
func (a TryBucket) Plan() graph.Step { return graph.Step{Name: "try the bucket", Action: a} }

func (TryBucket) run(ctx context.Context, t task) error {
	if err := t.here().Do(ctx, t.desired().Backups.Trial(t.view())); err != nil {
		return fmt.Errorf("backups.s3 does not work from this master: %w", err)
	}
	return nil
}
