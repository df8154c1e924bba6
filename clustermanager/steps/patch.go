package steps

import (
	"context"
)

// Patch installs OS updates.
type Patch struct{}

func (Patch) run(ctx context.Context, t task) error {
	if err := t.maintain(ctx, "patch"); err != nil {
		return err
	}
	_, err := t.Refresh(ctx, t.n)
	return err
}
