package ops

import (
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

var autoscaleCommand = state.Define("autoscale", state.Traits{Autoscales: true})

// Autoscale plans what the autoscaler decides now.
func Autoscale() engine.Request {
	return engine.Request{Command: autoscaleCommand, Edit: func(d *engine.Draft) error {
		switch s := d.Before; {
		case !s.Spec.Elastic():
			return provisioner.Refusef("no pool of %s has autoscale or spares: add either to its file, and apply that", s.Spec.Name)
		case !s.AtRest() && !s.AwaitsTurns():
			return provisioner.Refusef("%s is in the middle of a change: finish that with hk cluster apply %[1]s", s.Spec.Name)
		}
		return nil
	}}
}
