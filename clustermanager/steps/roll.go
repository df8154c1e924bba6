package steps

import (
	"context"

	"github.com/hk/hk/provisioner/component"
)

// Roll is Apply for a change that restarts something. It waits until the cluster can do without the node.
type Roll struct{ Component string }

func (a Roll) run(ctx context.Context, t task) error {
	if err := t.gate(ctx, a.Component == component.EtcdName); err != nil {
		return err
	}
	return Apply(a).run(ctx, t)
}
