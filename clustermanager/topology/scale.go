package topology

import (
	"net/netip"
	"slices"

	"github.com/hk/hk/clustermanager/autoscale"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// Scale returns the list of nodes after the autoscaler's actions.
func Scale(c spec.Cluster, allNodes []state.Node, actions []autoscale.Action, operatorPeers []netip.Addr) ([]state.Node, error) {
	r := &reconciler{spec: c, nodes: slices.Clone(allNodes), hints: Hints{OperatorPeers: operatorPeers}}
	for _, a := range actions {
		pool, _ := c.Pool(a.Pool)
		for range a.Count {
			if err := r.add(pool, state.Node{
				Name: r.nextName(pool.Name), Spare: a.Verb == autoscale.OrderSpare, Automatic: true,
				Location: a.Offer.Location, Arch: a.Offer.Arch, Size: a.Offer.Size, Choice: &state.Choice{Type: a.Offer.Type, Monthly: a.Offer.Monthly},
			}); err != nil {
				return nil, err
			}
		}
		for i := range r.nodes {
			if n := &r.nodes[i]; slices.Contains(a.Nodes, n.Name) {
				act(n, a.Verb)
			}
		}
	}
	return r.nodes, nil
}

func act(n *state.Node, verb autoscale.Verb) {
	n.Automatic = true
	switch verb {
	case autoscale.Take:
		n.Spare = false
	case autoscale.Keep:
		// One that has failed and cannot go is a node like any other from now on.
		n.Leaving, n.Returning, n.Stage = false, false, state.Ready
	default:
		n.Leaving, n.Returning = true, verb == autoscale.Return
	}
}
