package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// Balance makes, repairs and removes a cloud's load balancers.
type Balance struct{ Provider string }

// Plan describes the step, by what the cloud says that its load balancers need.
func (a Balance) Plan(needed []provisioner.Change) graph.Step {
	s := graph.Step{Name: "load balancers", Action: a}
	for _, change := range needed {
		effect := graph.Update
		switch {
		case change.Removes:
			effect = graph.Destroy
		case change.Interrupts:
			effect = graph.Restart
		case change.Makes:
			effect = graph.Create
		}
		s.Changes = append(s.Changes, effect.Of(change.What)...)
	}
	return s
}

func (a Balance) run(ctx context.Context, t task) error {
	balancers, err := t.Clouds[a.Provider].Balance(ctx)
	if err != nil {
		return err
	}
	return t.Live.Update(func(s *state.State) { s.SetBalancers(a.Provider, balancers) })
}
