package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/pki"
)

// Renew restarts what must read the node's new certificates.
type Renew struct{}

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
