package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
)

// Restart restarts the cluster's services on the node.
type Restart struct{}

// Plan describes the step.
func (a Restart) Plan() graph.Step {
	return graph.Step{Name: "restart", Action: a, Changes: graph.Restart.Of("etcd, containerd, the kubelet and the control plane, where it has them")}
}

func (Restart) run(ctx context.Context, t task) error {
	if err := t.gate(ctx, true); err != nil {
		return err
	}
	return t.maintain(ctx, "restart")
}
