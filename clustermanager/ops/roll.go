package ops

import (
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// The operations in which nodes take turns.
var (
	Patch   = state.Define("patch", state.Traits{Turn: state.Patch})
	Reboot  = state.Define("reboot", state.Traits{Turn: state.Reboot})
	Restart = state.Define("restart", state.Traits{Turn: state.Restart})
)

// Roll plans Patch, Reboot or Restart for the nodes that a selector picks.
func Roll(command state.Command, selector string) engine.Request {
	return engine.Request{Command: command, Words: selector, Edit: func(d *engine.Draft) error {
		nodes, err := cluster.SelectNodes(d.Before, selector)
		for _, n := range nodes {
			if n.InMotion() {
				return provisioner.Refusef("%s is being added or removed: finish that first, with hk cluster apply %s", n.Name, d.Spec.Name)
			}
			if !n.Stopped || command == Patch {
				d.Pending = append(d.Pending, n.Name)
			}
		}
		return err
	}}
}
