package steps

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
)

const etcdTimeout = 2 * time.Minute

// membership is etcd's members, as the one behind Cluster listed them.
type membership struct {
	etcd.Cluster
	members []etcd.Member
	state   *state.State
}

// membership asks a voter, other than the step's own node where there is one.
func (t task) membership(ctx context.Context) (membership, error) {
	s := t.State()
	asked := s.Where(func(n state.Node) bool {
		return n.HasEtcd() && n.Name != t.n.Name && t.Facts(n.Name) != nil && (n.Etcd != state.Entering || t.Has(n.Name, node.EtcdHealthy))
	})
	slices.SortStableFunc(asked, func(a, b state.Node) int { return cluster.Rank(a) - cluster.Rank(b) })
	// By the masters' copy of the state, the only voter may still be entering.
	if t.n.Etcd == state.Voter || t.n.Etcd == state.Entering && t.Has(t.n.Name, node.EtcdHealthy) {
		asked = append(asked, t.n)
	}
	err := errors.New("no other etcd member answers")
	for _, n := range asked {
		m := membership{Cluster: etcd.Cluster{Node: t.Machine(n)}, state: s}
		if m.members, err = m.Members(ctx); err == nil {
			return m, nil
		}
	}
	return membership{}, err
}

// of returns the node's member, if it has one.
func (m membership) of(n state.Node) (etcd.Member, bool) {
	i := slices.IndexFunc(m.members, func(member etcd.Member) bool { return member.Address == n.Allocation.Address })
	if i < 0 {
		return etcd.Member{}, false
	}
	return m.members[i], true
}

// name returns the node that a member is on. One that hk does not know goes by its address.
func (m membership) name(member etcd.Member) string {
	if nodes := m.state.Where(func(n state.Node) bool { return n.Allocation.Address == member.Address }); len(nodes) > 0 {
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
