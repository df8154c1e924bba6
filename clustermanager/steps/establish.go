package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/state"
)

// Establish forbids another init. The clouds come last, since their mark alone
// does not say which master works. A step of the cluster's does only that part.
type Establish struct{}

func (Establish) run(ctx context.Context, t task) error {
	if t.step.Node != "" {
		if err := t.Live.Update(func(s *state.State) { s.Phase, s.Node(t.n.Name).Stage = state.Established, state.Joined }); err != nil {
			return err
		}
		if err := t.ShareState(ctx); err != nil {
			return err
		}
	}
	for _, cloud := range t.Clouds {
		if err := cloud.MarkEstablished(ctx); err != nil {
			return err
		}
	}
	return nil
}
