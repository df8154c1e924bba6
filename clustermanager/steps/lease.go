package steps

import (
	"context"
)

// Lease takes the lease on a new cluster, once its masters answer.
type Lease struct{}

func (Lease) run(ctx context.Context, t task) error {
	if t.Lease.Taken() {
		return nil
	}
	if err := t.Lease.Take(ctx); err != nil {
		return err
	}
	return t.ShareState(ctx)
}
