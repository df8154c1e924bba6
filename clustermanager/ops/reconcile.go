package ops

import (
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

var reconcileCommand = state.Define("mend", state.Traits{Scope: state.SafeRepairs, Disposable: true})

// Reconcile plans the part of an apply that nobody need be asked about.
func Reconcile() engine.Request {
	return engine.Request{Command: reconcileCommand, Repeats: true, Edit: func(d *engine.Draft) error {
		if !d.Before.AtRest() {
			return provisioner.Refusef("%s is in the middle of a change: finish that with hk cluster apply %[1]s", d.Spec.Name)
		}
		return nil
	}}
}
