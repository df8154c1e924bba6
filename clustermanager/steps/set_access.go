package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

const (
	proofTimeout = 30 * time.Second
	// trialTime is how long one of the user's hosts stays closed to an hk that cannot get back in.
	trialTime = 2 * proofTimeout
)

// SetAccess changes who reaches a node from outside. Nothing closes before hk has
// logged in by a way that stays.
type SetAccess struct{}

// Plan describes the step.
func (a SetAccess) Plan(n state.Node, wanted spec.Access) graph.Step {
	what := "SSH from " + desired.SourceNames(wanted.SSHSources())
	if n.Access.Equal(wanted) {
		what = "remove the cloud's temporary SSH rule, which was left on it"
	} else if n.IsMaster() {
		what += ", and the API from " + desired.SourceNames(wanted.APISources())
	}
	return graph.Step{Name: "access", Action: a, Changes: graph.Update.Of(what)}
}

func (SetAccess) run(ctx context.Context, t task) error {
	wanted := t.State().Spec.Access
	if t.n.Leaving {
		wanted = spec.Access{}
	}
	facts, err := t.Refresh(ctx, t.n)
	if err != nil {
		return err
	}
	next := t.n
	next.Access, next.SSHPort = wanted, cmp.Or(facts.CalledPort, t.n.SSHPort)
	if !t.n.Access.Equal(wanted) && !t.n.Hidden() {
		if err := t.try(ctx, next, facts); err != nil {
			return err
		}
	}

	// If this is cut short, the open temporary SSH rule is drift.
	if err := t.updateNode(func(n *state.Node) { n.Access, n.SSHPort = next.Access, next.SSHPort }); err != nil {
		return err
	}
	firewall := t.desired().Node(next, facts).Component(component.FirewallName)
	if d := firewall.Compare(facts); !d.None() {
		if err := t.here().Apply(ctx, firewall, d); err != nil {
			return err
		}
	}
	if t.n.Host != nil {
		return t.here().Do(ctx, node.Script{Text: scripts.Trial})
	} else if t.Seen.Open[t.n.Name] || t.State().NeedsTemporarySSH(t.n) {
		return t.Clouds[t.n.Provider].AllowSSH(ctx, []string{t.n.Server.ID}, false)
	}
	return nil
}

// try shows that hk gets in to the node as it is to be. The user's own host has
// no cloud to open it again, so there hk also tries under the new rules themselves.
func (t task) try(ctx context.Context, next state.Node, facts *node.Facts) error {
	if err := desired.Admits(next.Access, next.Name, facts); err != nil {
		return err
	}
	if next.Access.Mode == spec.Mesh {
		if err := t.prove(ctx, next); err != nil {
			return fmt.Errorf("SSH stays open, because the mesh does not lead to it from here. UDP must get out of this network, and sshd must listen on %s: %w", next.Allocation.Address, err)
		}
	}
	if next.Host == nil || !next.Access.LimitsSSH() {
		return nil
	}
	if err := t.here().Do(ctx, t.desired().Node(next, facts).FirewallTrial(trialTime)); err != nil {
		return err
	}
	if err := t.prove(ctx, next); err != nil {
		return fmt.Errorf("hk does not get in under the new rules, so the host goes back to its old ones within %s: %w", trialTime, err)
	}
	return nil
}

// prove waits until a new login works.
func (t task) prove(ctx context.Context, n state.Node) error {
	return t.await(ctx, proofTimeout, "a new login", func() error {
		err := t.LogInAnew(ctx, n)
		if errors.Is(err, cluster.ErrNoWay) {
			return final{err}
		}
		return err
	})
}
