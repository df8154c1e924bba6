package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// Apply makes one component on the node as it is desired.
type Apply struct{ Component string }

// Plan describes the step, by how the node departs from the component.
func (a Apply) Plan(s *state.State, wants desired.State, c node.Component, d node.Difference) graph.Step {
	return graph.Step{Name: title(a.Component), Action: a, Changes: componentChanges(s, wants, c, d)}
}

// PlanInit describes the step that starts a cluster's first control plane.
func PlanInit() graph.Step {
	return graph.Step{Name: "kubeadm init", Action: Apply{component.ControlPlaneName}, Changes: graph.Create.Of("the first control plane")}
}

// PlanDropMasters describes the step that takes departed masters out of a node's local proxy.
func PlanDropMasters() graph.Step {
	return graph.Step{Name: "drop masters", Action: Apply{component.BalancerName}, Changes: graph.Update.Of("balance over the masters that stay")}
}

func (a Apply) run(ctx context.Context, t task) error {
	key := [2]string{t.n.Name, a.Component}
	t.own.Lock()
	again := t.applied[key]
	t.applied[key] = true
	t.own.Unlock()
	if again {
		if _, err := t.Refresh(ctx, t.n); err != nil {
			return err
		}
	}
	view := t.view()
	c := view.Component(a.Component)
	return t.here().Apply(ctx, c, c.Compare(view.Facts))
}
