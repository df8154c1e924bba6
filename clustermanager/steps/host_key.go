package steps

import (
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// HostKey replaces the host key from a server's user data. It pins the next key before it is used, so
// that an interruption at any point leaves a server that can be verified. The key that was
// ordered for it lives only in the memory of that round: later, the node makes one.
type HostKey struct{}

// Plan describes the step.
func (a HostKey) Plan() graph.Step {
	return graph.Step{Name: "host key", Action: a, Changes: graph.Create.Of("a host key of its own")}
}

func (HostKey) run(ctx context.Context, t task) error {
	kept, _ := t.nextHostKeys.LoadAndDelete(t.n.Name)
	ordered, _ := kept.(map[string]string)
	public, err := t.here().Run(ctx, node.Script{Text: scripts.HostKey, Args: []string{"make"}, Vars: ordered})
	if err != nil {
		return err
	}
	pin, err := remote.PinOf(string(public))
	if err != nil {
		return err
	}
	if !slices.Contains(t.n.HostKeys, pin) {
		if err := t.updateNode(func(n *state.Node) { n.HostKeys = cluster.WithPin(n.HostKeys, pin) }); err != nil {
			return err
		}
	}
	if err := t.here().Do(ctx, node.Script{Text: scripts.HostKey, Args: []string{"use"}}); err != nil {
		return err
	}
	machine := provisioner.Machine{ID: t.n.Server.ID, Node: t.n.Name, Pool: t.n.Pool}
	if err := t.Clouds[t.n.Provider].PublishHostKey(ctx, machine, pin.Fingerprint); err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.HostKeys, n.OwnHostKey = []remote.Pin{pin}, true })
}
