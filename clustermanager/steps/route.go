package steps

import (
	"context"
)

// Route leads the private network out through the node, which is a bastion.
type Route struct{}

func (Route) run(ctx context.Context, t task) error {
	return t.Clouds[t.n.Provider].Route(ctx, t.n.Private.Addr())
}
