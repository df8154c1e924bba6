package steps

import (
	"context"
)

// PowerCycle has the cloud cut the server's power and turn it on again.
type PowerCycle struct{}

func (PowerCycle) run(ctx context.Context, t task) error {
	return t.Clouds[t.n.Provider].PowerCycle(ctx, t.n.Server.ID)
}
