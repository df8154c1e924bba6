package ops

import (
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// Resume plans the rest of an operation.
func Resume(o state.Operation) engine.Request {
	return engine.Request{Command: o.Kind, Words: o.Request, Edit: func(d *engine.Draft) error {
		return provisioner.Refusef("the %s of %s has ended meanwhile", o.Kind, d.Spec.Name)
	}}
}
