package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
)

// Join runs kubeadm join.
type Join struct{}

// Plan describes the step.
func (a Join) Plan() graph.Step {
	return graph.Step{Name: "kubeadm join", Action: a, Changes: graph.Create.Of("a Kubernetes node")}
}

func (Join) run(ctx context.Context, t task) error {
	authority, err := t.ReadAuthority(ctx)
	if err != nil {
		return err
	}
	script, err := t.view().Join(authority.Kubernetes)
	if err != nil {
		return err
	}
	if err := t.mark(ctx); err != nil {
		return err
	}
	if t.State().Rotation != nil {
		if err := t.publishCA(ctx); err != nil {
			return err
		}
	}
	if err := t.here().Do(ctx, script); err != nil {
		return err
	}
	if err := t.updateNode(func(n *state.Node) { n.Stage = state.Joined }); err != nil || !t.n.IsMaster() {
		return err
	}
	// Until then a Node that an older hk made has no room, and the kubelet would turn the control plane away for good.
	return t.withAPI(ctx, readyTimeout, "the kubelet's first report", func(api *kube.Client) error {
		object, err := api.Node(ctx, t.n.Name)
		if err == nil && object.Version() == "" {
			return object.NotReady()
		}
		return err
	})
}
