package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/pki"
)

// Renew restarts what must read the node's new certificates.
type Renew struct{}

// Plan describes the step.
func (a Renew) Plan(n state.Node) graph.Step {
	s := graph.Step{Name: "renew certificates", Action: a}
	if n.IsMaster() {
		s.Changes = graph.Restart.Of("the kubelet and the control plane, with new certificates")
	} else if n.IsWorker() {
		s.Changes = graph.Restart.Of("the kubelet, with a new certificate")
	}
	return s
}

func (Renew) run(ctx context.Context, t task) error {
	authority, err := t.ReadAuthority(ctx)
	if err != nil {
		return err
	}
	// Switching to a CA that is trusted already changes nothing that etcd reads only once.
	r := t.State().Rotation
	restartEtcd := r != nil && r.Of == pki.CAs && r.Stage != state.Used
	if err := t.gate(ctx, restartEtcd); err != nil {
		return err
	}
	script, err := t.view().Renew(authority.Kubernetes, restartEtcd)
	if err != nil {
		return err
	}
	return t.here().Do(ctx, script)
}
