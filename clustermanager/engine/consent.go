package engine

import (
	"fmt"
	"slices"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner/component"
)

// Interrupts reports whether the change, in any of its rounds, restarts or removes
// anything or takes anyone's access away. It then needs consent.
func (ch *Change) Interrupts() bool {
	revokes := slices.ContainsFunc(ch.State().Revoked, func(key string) bool { return !slices.Contains(ch.Before.Revoked, key) })
	return ch.traits.Final || ch.plan.Rescue || revokes && len(ch.Before.Nodes) > 0 || ch.dismisses() ||
		slices.ContainsFunc(slices.Concat(ch.plan.Graph, ch.laterSteps()), func(step *graph.Step) bool { return step.Disrupts() && !automatic(ch.State(), step) })
}

func (ch *Change) dismisses() bool {
	return slices.ContainsFunc(ch.plan.Graph, func(s *graph.Step) bool { return s.Does(steps.Dismiss{}) && len(s.Changes) > 0 })
}

// laterSteps stand in the preview for what later rounds restart or destroy. They are never run.
func (ch *Change) laterSteps() (later graph.Graph) {
	add := func(node, name string, effect graph.Effect, what string) {
		later = append(later, &graph.Step{Node: node, Name: name, Action: steps.Later{}, Changes: []graph.Change{{Effect: effect, What: what}}})
	}
	s := ch.State()
	if ch.traits.Reconciles && ch.options.Phase == "" {
		outdated := topology.Outdated(s.Spec, s.Nodes)
		for _, name := range outdated {
			add(name, "replace", graph.Destroy, "its server, for a new one, when its turn comes")
			last := later[len(later)-1]
			last.Changes = append(last.Changes, steps.VolumeChanges(ch.Seen.Volumes[name])...)
		}
		if slices.ContainsFunc(outdated, func(name string) bool { return s.Node(name).IsControl() }) {
			add("", "then the control planes", graph.Restart, "each control plane, when etcd's members change")
			later[len(later)-1].Action = steps.Later{Only: component.ControlPlaneName}
		}
	}
	for _, next := range ch.laterUpgrades() {
		add("", "then Kubernetes "+next.Kubernetes, graph.Restart, "each control plane, containerd, kubelet and pod once more, for Kubernetes "+next.Kubernetes)
	}
	if s.Restore != nil && !s.Restore.Swapped {
		add("", "then the kubelets", graph.Restart, "each kubelet and control plane, with new certificates")
		if s.Restore.HasVolumes() {
			later = append(later, new(steps.RestoreVolumes{}.Plan(s.Restore)))
		}
	}
	if ch.plan.Rescue {
		for _, n := range s.Where(func(n state.Node) bool { return n.Leaving }) {
			add(n.Name, "remove", graph.Destroy, "its server, if it still has one, once the masters can be reached")
		}
	}
	return later
}

// checkConsent returns an error if a later round has a step that restarts or destroys what the preview did not name.
// The cluster file is the consent to what the autoscaler does with its own nodes.
func checkConsent(s *state.State, previewed, round graph.Graph) error {
	for _, step := range round {
		if automatic(s, step) {
			continue
		}
		for _, what := range step.Changes {
			if what.Disrupts() && !slices.ContainsFunc(previewed, func(shown *graph.Step) bool { return covers(shown, step, what) }) {
				return fmt.Errorf("hk stopped before a step that the plan did not show, so that you can review it: %s would %s %s", step.Label(), what.Effect, what.What)
			}
		}
	}
	return nil
}

// covers reports whether consent to one step is consent to a change of another in a later round.
func covers(shown, step *graph.Step, change graph.Change) bool {
	switch {
	case step.Does(steps.Install{}) && shown.Action == step.Action && change.Effect == graph.Restart: // the round ended while Helm was waiting
		return true
	case !shown.Disrupts():
		return false
	case step.Does(steps.Leave{}): // each volume is named
		return slices.Contains(shown.Changes, change)
	case step.Node != "" && shown.Node == step.Node:
		return shown.Has(graph.Destroy) || !step.Has(graph.Destroy)
	case shown.Node == "" && (shown.Does(steps.Later{}, steps.Advance{})): // these speak of every node
		later, _ := shown.Action.(steps.Later)
		return !step.Has(graph.Destroy) && (later.Only == "" || later.Only == steps.ComponentOf(step))
	}
	return shown.Node == step.Node && shown.Action == step.Action
}
