package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
)

// Route leads the private network out through the node, which is a bastion.
type Route struct{}

// Plan describes the step.
func (a Route) Plan() graph.Step {
	return graph.Step{Name: "route", Action: a, Changes: graph.Update.Of("lead the private network out through it")}
}

func (Route) run(ctx context.Context, t task) error {
	return t.Clouds[t.n.Provider].Route(ctx, t.n.Private.Addr())
}
