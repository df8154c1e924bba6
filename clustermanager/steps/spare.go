package steps

import (
	"context"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
)

// Warm records that a spare has all that it needs to join.
type Warm struct{}

// Plan describes the step.
func (a Warm) Plan() graph.Step {
	return graph.Step{Name: "wait as a spare", Action: a, Changes: graph.Create.Of("a spare, which joins when the pool needs a node")}
}

func (Warm) run(_ context.Context, t task) error { return t.updateNode(t.warm) }

func (t task) warm(n *state.Node) {
	n.Stage, n.Automatic = state.Warm, false
	if facts := t.Facts(n.Name); facts != nil {
		n.Size.CPUs, n.Size.MemoryMiB = facts.CPUs, facts.MemoryMiB
	}
}

// SpareImages pulls the user's own images on a spare.
type SpareImages struct{}

// Plan describes the step.
func (a SpareImages) Plan(images []string) graph.Step {
	return graph.Step{Name: "your images", Action: a, Changes: graph.Create.Of("the images " + strings.Join(images, ", "))}
}

func (SpareImages) run(ctx context.Context, t task) error {
	images := slices.Concat(t.view().Images(), desired.SpareImages(t.State(), t.n))
	return t.here().PullImages(ctx, images, nil, t.State().Spec.Mirrors.Images, t.n.Arch)
}

// Stop turns a spare's server off.
type Stop struct{}

// Plan describes the step.
func (a Stop) Plan(billed bool) graph.Step {
	what := "stop its server"
	if billed {
		what += ", which is billed as before"
	}
	return graph.Step{Name: "stop", Action: a, Changes: graph.Update.Of(what)}
}

func (Stop) run(ctx context.Context, t task) error {
	if err := t.maintain(ctx, "sync"); err != nil {
		return err
	}
	if err := t.updateNode(func(n *state.Node) { n.Stopped, n.Prepared = true, desired.SpareDigest(t.State(), t.n) }); err != nil {
		return err
	}
	_, err := t.Clouds[t.n.Provider].SetPower(ctx, t.n.Server.ID, false)
	return err
}

// Start turns a stopped spare's server on.
type Start struct{}

// Plan describes the step.
func (a Start) Plan(spare bool) graph.Step {
	what := "start its server"
	if spare {
		what += ", and bring it up to date"
	}
	return graph.Step{Name: "start", Action: a, Changes: graph.Update.Of(what)}
}

func (Start) run(ctx context.Context, t task) error {
	machine, err := t.Clouds[t.n.Provider].SetPower(ctx, t.n.Server.ID, true)
	if err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) {
		cluster.AdoptOrdered(n, machine)
		n.Stopped, n.Prepared = false, ""
	})
}

// Return makes a spare of a node that has left Kubernetes.
type Return struct{}

// Plan describes the step.
func (a Return) Plan() graph.Step {
	return graph.Step{Name: "wait as a spare", Action: a, Changes: graph.Update.Of("keep it as a spare")}
}

func (Return) run(ctx context.Context, t task) error {
	if t.Facts(t.n.Name) != nil {
		if err := t.maintain(ctx, "spare"); err != nil {
			return err
		}
	}
	if err := t.reinstate(ctx); err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) {
		if n.Member() || n.Stage == state.Warm {
			t.warm(n)
		}
		n.Spare, n.Leaving, n.Returning, n.Renew, n.Replaces = true, false, false, false, ""
	})
}
