package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/state"
)

// Balance makes, repairs and removes a cloud's load balancers.
type Balance struct{ Provider string }

func (a Balance) run(ctx context.Context, t task) error {
	balancers, err := t.Clouds[a.Provider].Balance(ctx)
	if err != nil {
		return err
	}
	return t.Live.Update(func(s *state.State) { s.SetBalancers(a.Provider, balancers) })
}
