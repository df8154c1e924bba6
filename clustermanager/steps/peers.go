package steps

import (
	"context"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// peersInFlight bounds the memory that lists of peers take, which would else
// grow with the square of the cluster. Up to 316 nodes, none has to wait.
const peersInFlight = 100_000

// Peers sends a node only what changed, if it is known what the node has.
type Peers struct{}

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
