package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
)

// PowerCycle has the cloud cut the server's power and turn it on again.
type PowerCycle struct{}

// Plan describes the step.
func (a PowerCycle) Plan() graph.Step {
	return graph.Step{Name: "power cycle", Action: a, Changes: graph.Restart.Of("the machine, by its power")}
}

func (PowerCycle) run(ctx context.Context, t task) error {
	return t.Clouds[t.n.Provider].PowerCycle(ctx, t.n.Server.ID)
}
