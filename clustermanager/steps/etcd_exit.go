package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
)

// EtcdExit removes the node's etcd member and its data.
type EtcdExit struct{}

// Plan describes the step.
func (a EtcdExit) Plan(n state.Node) graph.Step {
	effect := graph.Restart // it interrupts nothing, but lowers what etcd can survive
	if n.Leaving {
		effect = graph.Update
	}
	return graph.Step{Name: "leave etcd", Action: a, Changes: effect.Of("etcd without this member")}
}

func (EtcdExit) run(ctx context.Context, t task) error {
	if err := t.await(ctx, etcdTimeout, "etcd to let the member go", func() error {
		m, err := t.membership(ctx)
		if err != nil {
			return err
		}
		return t.remove(ctx, m)
	}); err != nil {
		return err
	}
	if facts := t.Facts(t.n.Name); facts != nil {
		none := node.Component{Name: component.EtcdName}
		if err := t.here().Apply(ctx, none, none.Compare(facts)); err != nil {
			return err
		}
		if err := (etcd.Cluster{Node: t.here()}).Wipe(ctx); err != nil {
			return err
		}
	}
	err := t.updateNode(func(n *state.Node) { n.Etcd = "" })
	t.describe(*t.State().Node(t.n.Name))
	return err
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
	for _, n := range m.state.Nodes {
		if member, _ := m.of(n); !own.Healthy && member.Healthy && t.Facts(n.Name) != nil {
			_ = etcd.Cluster{Node: t.Machine(n)}.Disconnect(ctx, own.Address) // a kernel that cannot only makes the removal slower
		}
	}
	return m.Remove(ctx, own.ID)
}
