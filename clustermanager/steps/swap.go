package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
)

// Swap stops the control plane and etcd, and puts the unpacked data in place.
type Swap struct{}

// Plan describes the step.
func (a Swap) Plan(n state.Node, facts *node.Facts) graph.Step {
	s := graph.Step{Name: "stop and swap data", Action: a}
	if n.IsMaster() && n.Member() {
		s.Changes = graph.Restart.Of("the control plane")
	}
	if facts.Is[node.EtcdData] {
		s.Changes = append(s.Changes, graph.Destroy.Of("all that was written to etcd after the backup")...)
	}
	return s
}

func (Swap) run(ctx context.Context, t task) error {
	return etcd.Cluster{Node: t.here()}.Swap(ctx, t.State().Restore.Attempt, t.n.KeepsEtcd())
}
