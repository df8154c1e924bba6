package steps

import (
	"context"

	"github.com/hk/hk/provisioner"
)

// DropPools aims a cloud's load balancers at only the pools that stay.
// It opens the cloud anew, since the run's own provider has the pools that the run began with.
type DropPools struct{ Provider string }

func (a DropPools) run(ctx context.Context, t task) error {
	if err := provisioner.Sleep(ctx, t.Seen.Clouds[a.Provider].HealthCheckDelay); err != nil {
		return err
	}
	cloud, err := t.Cloud(a.Provider, t.State(), true)
	if err == nil {
		_, err = cloud.Balance(ctx)
	}
	return err
}
