package ops

import (
	"slices"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/pki"
)

var rotateCommand = state.Define("rotate", state.Traits{Scope: state.Certificates, AdvancesRotation: true})

// Rotate plans the replacement of a root secret on a live cluster.
func Rotate(secret pki.Secret) engine.Request {
	return engine.Request{Command: rotateCommand, Words: string(secret), Edit: func(d *engine.Draft) error {
		switch s := d.Before; {
		case s.Rotation != nil && s.Rotation.Of == secret:
		case s.Rotation != nil || s.Upgrade != nil || slices.ContainsFunc(s.Nodes, state.Node.InMotion):
			return provisioner.Refusef("%s is in the middle of another change: finish that first, with hk cluster apply %[1]s", d.Spec.Name)
		case secret == pki.EncryptionKey && s.Spec.Kubernetes.Encryption.Disabled:
			return provisioner.Refusef("%s stores its Secrets in clear, so it has no key to rotate", d.Spec.Name)
		default:
			d.Mark = func(s *state.State) { s.Rotation = &state.Rotation{Of: secret} }
		}
		return nil
	}}
}
