package steps

import (
	"context"
)

// Restart restarts the cluster's services on the node.
type Restart struct{}

func (Restart) run(ctx context.Context, t task) error {
	if err := t.gate(ctx, true); err != nil {
		return err
	}
	return t.maintain(ctx, "restart")
}
