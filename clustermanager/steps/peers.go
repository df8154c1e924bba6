package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
	"github.com/hk/hk/wireguard"
)

// peersInFlight bounds the memory that lists of peers take, which would else
// grow with the square of the cluster. Up to 316 nodes, none has to wait.
const peersInFlight = 100_000

// Peers sends a node only what changed, if it is known what the node has.
type Peers struct{}

// Plan describes the step, by the node's wg0 and the peers that it should have by now.
func (a Peers) Plan(name string, wg0 *node.Mesh, wanted wireguard.Digest) graph.Step {
	s := graph.Step{Name: name, Action: a, Changes: graph.Update.Of("add the new nodes as peers")}
	if wg0 == nil {
		s.Changes = graph.Create.Of("WireGuard tunnels to the other nodes")
	} else if wg0.Peers != wanted {
		s.Changes = graph.Update.Of("its WireGuard peers are not the cluster's nodes and operators")
	}
	return s
}

// PlanDrop describes the step after nodes have left.
func (a Peers) PlanDrop() graph.Step {
	return graph.Step{Name: "drop peers", Action: a, Changes: graph.Update.Of("drop the peers that left")}
}

// PlanEnrolment describes the step for a new operator peer.
func (a Peers) PlanEnrolment() graph.Step {
	return graph.Step{Name: "peers", Action: a, Changes: graph.Update.Of("add this machine as a peer")}
}

func (Peers) run(ctx context.Context, t task) error {
	t.own.Lock()
	had := t.peerLists[t.n.Name]
	t.own.Unlock()
	peerList := t.peerList.Of(t.State())
	script := node.Script{Text: scripts.Peers, Job: "peers", Args: peerList.Since(had, t.n.MeshKey)}
	if had == nil {
		script.Vars = map[string]string{"whole": "yes"}
	}
	if had == nil || len(script.Args) > 0 {
		if err := t.sending.Acquire(ctx, int64(len(script.Args))); err != nil {
			return err
		}
		defer t.sending.Release(int64(len(script.Args)))
		if err := t.here().Do(ctx, script); err != nil {
			return err
		}
	}
	t.own.Lock()
	defer t.own.Unlock()
	t.peerLists[t.n.Name] = peerList
	return nil
}
