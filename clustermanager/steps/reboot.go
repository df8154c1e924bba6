package steps

import (
	"context"
	"errors"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner/node"
)

// Reboot reboots the node. With IfWanted, it does so only if the node wants that by then.
type Reboot struct{ IfWanted bool }

// Plan describes the step.
func (a Reboot) Plan() graph.Step {
	return graph.Step{Name: "reboot", Action: a, Changes: graph.Restart.Of(ifReboot("the machine", a.IfWanted))}
}

func (a Reboot) run(ctx context.Context, t task) error {
	if t.needless(a.IfWanted) {
		return nil
	}
	if err := t.gate(ctx, true); err != nil {
		return err
	}
	if t.n.IsBastion() {
		undo, err := t.Lease.Stretch(ctx, bootTimeout)
		defer undo()
		if err != nil {
			return err
		}
	}
	defer t.LeaveJump(t.n)
	before := t.Facts(t.n.Name).BootID
	if err := t.maintain(ctx, "reboot"); err != nil {
		return err
	}
	return t.await(ctx, bootTimeout, "the machine to come back", func() error {
		facts, err := t.Refresh(ctx, t.n)
		if err == nil && facts.BootID == before {
			return errors.New("it has not gone down yet")
		}
		return err
	})
}

// needless reports whether the step was for a reboot that turned out not to be wanted.
func (t task) needless(ifWanted bool) bool {
	return ifWanted && !t.Has(t.n.Name, node.WantsReboot)
}

func ifReboot(what string, ifWanted bool) string {
	if ifWanted {
		return what + ", if a reboot is wanted"
	}
	return what
}
