package steps

import (
	"context"
	"fmt"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// DeleteServer deletes a server of a cluster that is being deleted. It need not be one of the nodes.
type DeleteServer struct{ Provider, ID string }

// Plan describes the step.
func (a DeleteServer) Plan(m provisioner.Machine) graph.Step {
	return graph.Step{Node: m.Node, Name: "delete server " + a.ID, Action: a, Changes: destroysServer(m.Type, m.Location, m.Monthly)}
}

func destroysServer(serverType, location string, monthly provisioner.Price) []graph.Change {
	return graph.Destroy.Of(fmt.Sprintf("server %s in %s%s", serverType, location, monthly.Suffix()))
}

func (a DeleteServer) run(ctx context.Context, t task) error {
	if err := t.Clouds[a.Provider].Delete(ctx, a.ID); err != nil {
		return err
	}
	return t.Live.UpdateNode(t.step.Node, func(n *state.Node) { n.Server = nil })
}
