package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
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
	targets := t.seniors()
	err := t.ping(ctx, targets)
	if err == nil || ctx.Err() != nil {
		return err
	}
	// A node that has gone down meanwhile says nothing against a new worker. Masters and members need every path.
	if !t.n.IsControl() {
		if targets = t.answering(ctx, targets); !slices.ContainsFunc(targets, state.Node.IsMaster) {
			return err
		}
	}
	return t.ping(ctx, targets)
}

// seniors returns the nodes to ping. It leaves out those that were not given this one as a peer.
func (t task) seniors() (nodes []state.Node) {
	s := t.State()
	earlier := true
	t.own.Lock()
	defer t.own.Unlock()
	for _, other := range s.Nodes {
		earlier = earlier && other.Name != t.n.Name
		if len(s.Nodes) > pingAll && !other.IsControl() {
			continue
		}
		senior := other.Member() || other.IsControl() && !t.n.IsControl() || earlier && other.IsControl() == t.n.IsControl()
		theirs := t.peerLists[other.Name]
		if senior && other.Name != t.n.Name && !other.Leaving && !other.Spare && theirs.Has(t.n.MeshKey) && t.peerLists[t.n.Name].Has(other.MeshKey) {
			nodes = append(nodes, other)
		}
	}
	return nodes
}

func (t task) ping(ctx context.Context, nodes []state.Node) error {
	var targets []string
	for _, n := range nodes {
		targets = append(targets, n.Name+" "+n.Allocation.Address.String())
	}
	return t.here().Do(ctx, node.Script{Text: scripts.Ping, Args: targets, Vars: map[string]string{"self": t.n.Name}})
}

// answering returns those of the nodes whose sshd answers hk, and warns of the others.
func (t task) answering(ctx context.Context, nodes []state.Node) (left []state.Node) {
	ctx, cancel := context.WithTimeout(ctx, cluster.ProbeTimeout)
	defer cancel()
	failures := make([]error, len(nodes))
	var probes sync.WaitGroup
	for i, n := range nodes {
		probes.Go(func() { failures[i] = t.Host(n).Connect(ctx) })
	}
	probes.Wait()
	for i, n := range nodes {
		if err := failures[i]; err == nil || errors.Is(err, remote.ErrLogin) || errors.Is(err, remote.ErrHostKey) {
			left = append(left, n)
		} else {
			t.tell(events.Warning, fmt.Sprintf("the path to %s is not checked, since that node does not answer hk either: %v", n.Name, err))
		}
	}
	return left
}
