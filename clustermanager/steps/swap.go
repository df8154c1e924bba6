package steps

import (
	"context"

	"github.com/hk/hk/provisioner/etcd"
)

// Swap stops the control plane and etcd, and puts the unpacked data in place.
type Swap struct{}

func (Swap) run(ctx context.Context, t task) error {
	return etcd.Cluster{Node: t.here()}.Swap(ctx, t.State().Restore.Attempt, t.n.KeepsEtcd())
}
