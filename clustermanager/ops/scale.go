package ops

import (
	"fmt"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

var scaleCommand = state.Define("scale", state.Traits{})

// Scale plans a cloud pool's growth or shrinking.
func Scale(pool string, count int) engine.Request {
	return engine.Request{Command: scaleCommand, Words: fmt.Sprintf("%s=%d", pool, count), Edit: func(d *engine.Draft) error {
		p := d.Pool(pool)
		if p == nil || !resizable(*p) {
			return provisioner.Refusef("%s has no cloud pool called %s", d.Spec.Name, pool)
		}
		return d.Resize(p, count)
	}}
}
