package state

import (
	"slices"

	"github.com/hk/hk/provisioner"
)

// BalancersAt returns the load balancers that the cluster wants in a cloud. After
// the spec's pools, each has those that serve until others can: the pools of departing nodes,
// and for ingress the masters' until the first worker is ready.
func (s *State) BalancersAt(provider string) []provisioner.BalancerOrder {
	orders := s.Spec.BalancersAt(provider)
	if s.Spec.IsExternal() { // its owner changes it in one go
		return orders
	}
	noWorkerYet := s.Published != "" && !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.IsWorker() && n.Stage == Ready })
	for i := range orders {
		order := &orders[i]
		for _, n := range s.Nodes {
			serves := n.Leaving && n.IsMaster()
			if order.Purpose == provisioner.ForIngress {
				serves = n.Leaving && n.IsWorker() || noWorkerYet && n.IsMaster()
			}
			if serves && n.Member() && n.Provider == provider && !slices.Contains(order.Pools, n.Pool) {
				order.Pools = append(order.Pools, n.Pool)
			}
		}
	}
	return orders
}

// BalancersBefore returns the load balancers that have the node as a target.
func (s *State) BalancersBefore(n Node) []provisioner.BalancerOrder {
	return slices.DeleteFunc(s.BalancersAt(n.Provider), func(order provisioner.BalancerOrder) bool { return !slices.Contains(order.Pools, n.Pool) })
}

// OtherTargets returns the nodes besides n that are behind a load balancer, and stay.
func (s *State) OtherTargets(order provisioner.BalancerOrder, n Node) []Node {
	return s.Where(func(other Node) bool {
		return other.Name != n.Name && !other.Leaving && !other.Spare && slices.Contains(order.Pools, other.Pool)
	})
}

// WithdrawsForDrain reports whether hk takes the node out of load balancers before it
// drains it. A balancer's only target stays, since it may serve though it is drained.
func (s *State) WithdrawsForDrain(n Node) bool {
	orders := s.BalancersBefore(n)
	alone := func(order provisioner.BalancerOrder) bool { return len(s.OtherTargets(order, n)) == 0 }
	return len(orders) > 0 && n.Server != nil && !s.Spec.IsExternal() && !slices.ContainsFunc(orders, alone)
}
