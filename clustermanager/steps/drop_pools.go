package steps

import (
	"context"
	"fmt"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// DropPools aims a cloud's load balancers at only the pools that stay.
// It opens the cloud anew, since the run's own provider has the pools that the run began with.
type DropPools struct{ Provider string }

// Plan describes the step. It has no changes if every pool stays.
func (a DropPools) Plan(cluster *state.State) graph.Step {
	s := graph.Step{Name: "load balancer targets at " + a.Provider, Action: a}
	final := cluster.Spec.BalancersAt(a.Provider)
	for i, order := range cluster.BalancersAt(a.Provider) {
		for _, pool := range order.Pools[len(final[i].Pools):] {
			s.Changes = append(s.Changes, graph.Update.Of(fmt.Sprintf("drop the pool %s from the %s load balancer, once the other nodes serve", pool, order.Purpose))...)
		}
	}
	return s
}

func (a DropPools) run(ctx context.Context, t task) error {
	if err := provisioner.Sleep(ctx, t.Seen.Clouds[a.Provider].HealthCheckDelay); err != nil {
		return err
	}
	cloud, err := t.Cloud(a.Provider, t.State())
	if err == nil {
		_, err = cloud.Balance(ctx)
	}
	return err
}
