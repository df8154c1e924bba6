package steps

import (
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/state"
)

// LeaveCloud removes what the machines of a cloud shared, after the last has gone. Its credentials are then no longer needed.
type LeaveCloud struct{ Provider string }

func (a LeaveCloud) run(ctx context.Context, t task) error {
	if !t.State().Spec.IsExternal() {
		if err := t.Clouds[a.Provider].Destroy(ctx); err != nil {
			return err
		}
	}
	return t.Live.Update(func(s *state.State) {
		s.SetBalancers(a.Provider, nil)
		s.Providers = slices.DeleteFunc(slices.Clone(s.Providers), func(name string) bool { return name == a.Provider })
	})
}
