package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// pingAll is the size of cluster up to which a new node checks its path to every other.
const pingAll = 32

// MeshCheck pings the nodes that came before this one, so that of a pair that
// cannot talk, it is the newcomer that fails.
type MeshCheck struct{}

// Plan describes the step.
func (a MeshCheck) Plan() graph.Step {
	return graph.Step{Name: "check mesh", Action: a}
}

func (MeshCheck) run(ctx context.Context, t task) error {
	s := t.State()
	var targets []string
	earlier := true
	t.own.Lock()
	for _, other := range s.Nodes {
		earlier = earlier && other.Name != t.n.Name
		if len(s.Nodes) > pingAll && !other.IsControl() {
			continue
		}
		senior := other.Member() || other.IsControl() && !t.n.IsControl() || earlier && other.IsControl() == t.n.IsControl()
		theirs := t.peerLists[other.Name]
		if senior && other.Name != t.n.Name && !other.Leaving && !other.Spare && theirs.Has(t.n.MeshKey) && t.peerLists[t.n.Name].Has(other.MeshKey) {
			targets = append(targets, other.Name+" "+other.Allocation.Address.String())
		}
	}
	t.own.Unlock()
	return t.here().Do(ctx, node.Script{Text: scripts.Ping, Args: targets, Vars: map[string]string{"self": t.n.Name}})
}
