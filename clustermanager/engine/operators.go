package engine

import (
	"cmp"
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// draftOperatorPeers drops the operator peers of keys that went, and adds this machine if it needs the mesh.
func (ch *Change) draftOperatorPeers() error {
	s := ch.State()
	_, enrolled := ch.OperatorPeer()
	// A dry run shows the new peer only as a part of the move to the mesh, which is no drift of its own making.
	moving := slices.ContainsFunc(s.Nodes, func(n state.Node) bool { return n.Access.Mode != spec.Mesh })
	if enrolled || s.Spec.Access.Mode == spec.Mesh && (!ch.options.DryRun || moving) {
		if err := ch.AddOperatorPeer(ch.options.DryRun); err != nil {
			return err
		}
	}
	return ch.Live.Update(func(s *state.State) {
		keys := s.Keys()
		s.OperatorPeers = slices.DeleteFunc(slices.Clone(s.OperatorPeers), func(g state.OperatorPeer) bool { return !slices.Contains(keys, g.SSHKey) })
	})
}

// PrepareEnrolment plans only that the nodes take this machine as a peer.
func PrepareEnrolment(c *cluster.Cluster, command state.Command) (*Change, error) {
	ch := &Change{Cluster: c, command: command, traits: command.Traits(), Before: c.State()}
	if err := cmp.Or(ch.checkWriter(), c.AddOperatorPeer(false)); err != nil {
		return nil, err
	}
	ch.plan = plan.Welcome(plan.Input{State: c.State(), Seen: c.Seen})
	return ch, nil
}

// revokedBy returns the keys that no node may accept under the spec. The one
// that this run has is known to work, so it can never be among them.
func (ch *Change) revokedBy(next spec.Cluster) ([]string, error) {
	now := ch.State()
	if _, listed := ch.OperatorName(next); !listed {
		return nil, provisioner.Refusef("operators does not have the key that you are using, and the last working key cannot be removed: add it, or let someone who stays make this change.\n  %s", ch.SSHKeys.AuthorizedKey())
	}
	if len(next.Operators) == 0 && len(now.Spec.Operators) > 0 {
		return nil, provisioner.Refusef("operators cannot be emptied, since the last working key cannot be removed: keep yourself in it")
	}
	stay := (&state.State{Spec: next, AuthorizedKey: now.AuthorizedKey}).Keys()
	stays := func(key string) bool { return slices.Contains(stay, key) }
	if !slices.ContainsFunc(now.Keys(), func(key string) bool { return !stays(key) }) {
		return slices.DeleteFunc(slices.Clone(now.Revoked), stays), nil
	}
	if len(now.Nodes) > 0 {
		ch.warnings = append(ch.warnings, "whoever had a key that goes was root on every node, and may still hold the CAs, the service account and encryption keys, "+
			"every Secret, old backups, an open session, and the cloud's and the bucket's credentials. Run hk cluster rotate for each key, and replace the rest")
	}
	return slices.DeleteFunc(slices.Concat(now.Revoked, now.Keys()), stays), nil
}
