package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
)

const etcdTimeout = 2 * time.Minute

// membership is etcd's members, as the one behind Cluster listed them.
type membership struct {
	etcd.Cluster
	members []etcd.Member
	roster  *state.State
}

// membership asks a voter, other than the step's own node where there is one.
func (t task) membership(ctx context.Context) (membership, error) {
	s := t.state()
	asked := s.Where(func(n state.Node) bool {
		return n.HasEtcd() && n.Name != t.n.Name && t.facts(n.Name) != nil && (n.Etcd != state.Entering || t.has(n.Name, node.EtcdHealthy))
	})
	slices.SortStableFunc(asked, func(a, b state.Node) int { return rank(a) - rank(b) })
	// By the masters' copy of the state, the only voter may still be entering.
	if t.n.Etcd == state.Voter || t.n.Etcd == state.Entering && t.has(t.n.Name, node.EtcdHealthy) {
		asked = append(asked, t.n)
	}
	err := errors.New("no other etcd member answers")
	for _, n := range asked {
		m := membership{Cluster: etcd.Cluster{Node: t.machine(n)}, roster: s}
		if m.members, err = m.Members(ctx); err == nil {
			return m, nil
		}
	}
	return membership{}, err
}

// of returns the node's member, if it has one.
func (m membership) of(n state.Node) (etcd.Member, bool) {
	i := slices.IndexFunc(m.members, func(member etcd.Member) bool { return member.Address == n.Seat.Address })
	if i < 0 {
		return etcd.Member{}, false
	}
	return m.members[i], true
}

// name returns the node that a member is on. One that hk does not know goes by its address.
func (m membership) name(member etcd.Member) string {
	if nodes := m.roster.Where(func(n state.Node) bool { return n.Seat.Address == member.Address }); len(nodes) > 0 {
		return nodes[0].Name
	}
	return member.Address.String()
}

// voters returns the health of each.
func (m membership) voters() map[string]bool {
	healthy := map[string]bool{}
	for _, member := range m.members {
		if !member.Learner {
			healthy[m.name(member)] = member.Healthy
		}
	}
	return healthy
}

// stepDown hands the lead on if the step's node has it, so that no write waits for an election.
func (t task) stepDown(ctx context.Context, m membership) error {
	if own, _ := m.of(t.n); !own.Leader || t.facts(t.n.Name) == nil {
		return nil
	}
	others := m.roster.Where(func(n state.Node) bool { return n.Name != t.n.Name })
	slices.SortStableFunc(others, func(a, b state.Node) int { return rank(a) - rank(b) })
	for _, n := range others {
		if member, _ := m.of(n); member.Healthy && !member.Learner {
			return etcd.Cluster{Node: t.machine(t.n)}.MoveLeader(ctx, member.ID)
		}
	}
	return nil
}

// enterEtcd gives the node a voting member. Each part looks at what is there,
// so it can be interrupted anywhere.
func (t task) enterEtcd(ctx context.Context) error {
	view := t.view()
	members := view.Etcd
	if !view.Initialising {
		if err := t.await(ctx, etcdTimeout, "etcd to admit a learner", func() (err error) {
			members, err = t.admit(ctx)
			return err
		}); err != nil {
			return err
		}
	}
	c := view.Bootstrap(members)
	if err := t.here().Apply(ctx, c, c.Compare(view.Facts)); err != nil {
		return err
	}
	if !view.Initialising {
		if err := t.await(ctx, readyTimeout, "the learner to catch up", func() error { return t.promote(ctx) }); err != nil {
			return err
		}
	}
	return t.updateNode(func(n *state.Node) {
		if n.Etcd = state.Voter; !n.HasKubelet() && !n.Member() {
			n.Stage = state.Joined
		}
	})
}

// admit makes sure that etcd expects the node, and returns all members.
func (t task) admit(ctx context.Context) (members []component.Member, err error) {
	m, err := t.membership(ctx)
	if err != nil {
		return nil, err
	}
	facts, err := t.refresh(ctx, t.n)
	if err != nil {
		return nil, err
	}
	own, known := m.of(t.n)
	if known && own.Name != "" && !facts.Is[node.EtcdData] {
		// A member that has lost its data cannot go on under its old id.
		return nil, cmp.Or(t.remove(ctx, m), errors.New("its old member is leaving"))
	}
	if !known {
		if err := (etcd.Cluster{Node: t.here()}).Wipe(ctx); err != nil {
			return nil, err
		}
		return nil, cmp.Or(m.AddLearner(ctx, t.n.Name, t.n.Seat.Address), errors.New("it is not listed yet"))
	}
	for _, member := range m.members {
		members = append(members, component.Member{Name: m.name(member), Address: member.Address})
	}
	return members, nil
}

// promote succeeds once the node votes, and every voter is healthy.
func (t task) promote(ctx context.Context) error {
	m, err := t.membership(ctx)
	if err != nil {
		return err
	}
	own, known := m.of(t.n)
	if !known {
		return final{errors.New("its member has been removed")}
	}
	if own.Learner {
		return cmp.Or(m.Promote(ctx, own.ID), errors.New("it does not vote yet"))
	}
	for name, healthy := range m.voters() {
		if !healthy {
			return fmt.Errorf("the member on %s is not healthy", name)
		}
	}
	return nil
}

// remove takes the node's member out by its id, if the others can do without it.
func (t task) remove(ctx context.Context, m membership) error {
	own, known := m.of(t.n)
	if !known {
		return nil
	}
	if err := topology.MayRemove(m.voters(), t.n.Name); err != nil {
		return err
	}
	if err := t.stepDown(ctx, m); err != nil {
		return err
	}
	return m.Remove(ctx, own.ID)
}

func (t task) exitEtcd(ctx context.Context) error {
	if err := t.await(ctx, etcdTimeout, "etcd to let the member go", func() error {
		m, err := t.membership(ctx)
		if err != nil {
			return err
		}
		return t.remove(ctx, m)
	}); err != nil {
		return err
	}
	if facts := t.facts(t.n.Name); facts != nil {
		none := node.Component{Name: component.EtcdName}
		if err := t.here().Apply(ctx, none, none.Compare(facts)); err != nil {
			return err
		}
		if err := (etcd.Cluster{Node: t.here()}).Wipe(ctx); err != nil {
			return err
		}
	}
	err := t.updateNode(func(n *state.Node) { n.Etcd = "" })
	t.describe(*t.state().Node(t.n.Name))
	return err
}

// snapshot is the last step of an upgrade that changes nothing.
func (t task) snapshot(ctx context.Context) error {
	if err := t.await(ctx, etcdTimeout, "a backup", func() error {
		made, err := t.backUp(ctx, t.ownBackups(t.name()), "")
		if !errors.Is(err, backup.ErrNoRecipient) {
			t.output(made.Place)
			return err
		}
		m, err := t.membership(ctx)
		if err != nil {
			return err
		}
		return m.Snapshot(ctx)
	}); err != nil {
		return err
	}
	if err := t.live.Update(func(s *state.State) { s.Upgrade = &state.Upgrade{From: s.Upgrade.From, Begun: true} }); err != nil {
		return err
	}
	return t.shareState(ctx)
}
