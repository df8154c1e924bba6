package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
)

// EtcdEnter gives the node a voting member. Each part looks at what is there,
// so it can be interrupted anywhere.
type EtcdEnter struct{}

// Plan describes the step.
func (a EtcdEnter) Plan() graph.Step {
	return graph.Step{Name: "etcd", Action: a, Changes: graph.Create.Of("an etcd member")}
}

func (EtcdEnter) run(ctx context.Context, t task) error {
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
	facts, err := t.Refresh(ctx, t.n)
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
		return nil, cmp.Or(m.AddLearner(ctx, t.n.Name, t.n.Allocation.Address), errors.New("it is not listed yet"))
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
