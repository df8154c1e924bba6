package steps

import (
	"context"
	"strings"

	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// MeshKey has the node make its WireGuard key, and records the public half.
type MeshKey struct{}

// Plan describes the step.
func (a MeshKey) Plan() graph.Step {
	return graph.Step{Name: "mesh key", Action: a, Changes: graph.Create.Of("a WireGuard key")}
}

func (MeshKey) run(ctx context.Context, t task) error {
	out, err := t.here().Run(ctx, node.Script{Text: scripts.MeshKey})
	if err != nil {
		return err
	}
	key, err := wgtypes.ParseKey(strings.TrimSpace(string(out)))
	if err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.MeshKey = key.String() })
}
