package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/autoscale"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

// mayGrow reports whether pools can grow within this change.
func (ch *Change) mayGrow() bool { return ch.State().Phase == state.Established && ch.mayGrowLater() }

// mayGrowLater is mayGrow, for the time when the cluster is established.
func (ch *Change) mayGrowLater() bool {
	s := ch.State()
	// Only a change that upgrades the control plane itself, or refuses to, keeps a new kubelet from getting ahead of it.
	keepsSkew := s.Upgrade == nil || ch.whole() || ch.traits.Autoscales
	return s.Spec.Elastic() && s.Restore == nil && ch.options.Phase == "" && keepsSkew &&
		ch.traits.Scope != state.PowerOnly && ch.traits.Scope != state.PeersOnly && !ch.traits.Final
}

// draftScaling asks the autoscaler, for its own operation and for any that a daemon goes on with.
func (ch *Change) draftScaling(ctx context.Context, resumed bool) error {
	if !ch.traits.Autoscales && (!ch.Daemon || !resumed || ch.traits.Disposable) || !ch.mayGrow() {
		return nil
	}
	calm := ch.traits.Autoscales && ch.Before.AtRest() && ch.Seen.Outage(ch.Before) == nil
	_, err := ch.scale(ctx, func(a autoscale.Action) bool { return calm || a.Grows() })
	if err != nil && resumed {
		ch.warnings = append(ch.warnings, err.Error())
		return nil
	}
	return err
}

// scale takes the wanted actions of a new decision into the state, and reports whether there were any.
func (ch *Change) scale(ctx context.Context, wanted func(autoscale.Action) bool) (bool, error) {
	scaling, err := ch.Decide(ctx)
	if err != nil {
		return false, fmt.Errorf("the autoscaler cannot decide: %w", err)
	}
	ch.scaling = &scaling
	actions := slices.DeleteFunc(slices.Clone(scaling.Actions), func(a autoscale.Action) bool { return !wanted(a) })
	if len(actions) == 0 {
		return false, nil
	}
	if err := ch.Live.Update(func(s *state.State) { s.Scaling.Allocatable = scaling.Allocatable }); err != nil {
		return false, err
	}
	return true, ch.act(actions...)
}

func (ch *Change) act(actions ...autoscale.Action) error {
	s, now := ch.State(), time.Now().UTC().Truncate(time.Second)
	nodes, err := topology.Scale(s.Spec, s.Nodes, actions, s.Addresses().OperatorPeers)
	if err != nil {
		return provisioner.Refuse(err)
	}
	return ch.Live.Update(func(s *state.State) {
		s.Nodes = nodes
		for _, a := range actions {
			d := state.Decision{Time: now, Pool: a.Pool, Action: string(a.Verb), Reason: string(a.Reason), Message: a.String()}
			s.Scaling.Record(d)
			ch.decisions = append(ch.decisions, d)
			// To try that node again soon would move its pods back and forth.
			for _, name := range a.Nodes {
				if a.Verb == autoscale.Keep {
					s.Scaling.BackOff(state.Subject{Pool: a.Pool, Node: name}, a.Why(), now)
				}
			}
		}
	})
}

// giveUp takes back the autoscaler's decision about a node whose step has failed: a new one goes, and one that was to go stays.
// words tell of the failure, without secrets.
func (ch *Change) giveUp(n state.Node, cause error, words string) error {
	a := autoscale.Action{Verb: autoscale.Remove, Pool: n.Pool, Nodes: []string{n.Name}, Reason: autoscale.Failed, Cause: fmt.Sprintf("a step failed (%.300s)", words)}
	subject := subjectOf(n, cause)
	switch {
	case n.Leaving:
		a.Verb = autoscale.Keep
		return ch.act(a)
	case !n.InMotion(): // it was kept, and what ails it now is for the daemon's repairs
		return ch.Live.UpdateNode(n.Name, func(n *state.Node) { n.Automatic = false })
	case subject.Type != "":
		a.Reason, a.Cause = autoscale.SoldOut, subject.Type+" is sold out in "+subject.Location
	case n.Host != nil:
		a.Verb = autoscale.Return
	}
	if err := ch.act(a); err != nil {
		return err
	}
	return ch.Live.Update(func(s *state.State) {
		// Its place is free at once if the cloud has said that it made nothing.
		if s.Scaling.BackOff(subject, a.Cause, time.Now()); n.Server == nil && errors.Is(cause, provisioner.ErrSoldOut) {
			s.Nodes = slices.DeleteFunc(s.Nodes, func(other state.Node) bool { return other.Name == n.Name })
		}
	})
}

// subjectOf returns what a failure of a new node speaks against.
func subjectOf(n state.Node, cause error) state.Subject {
	if n.Choice != nil && errors.Is(cause, provisioner.ErrSoldOut) {
		return state.Subject{Pool: n.Pool, Type: n.Choice.Type, Location: n.Location}
	}
	// What is wrong with an order or a spare says nothing against the spares that are ready.
	return state.Subject{Pool: n.Pool, Orders: n.Spare || n.Server == nil && n.Host == nil}
}

// automatic reports whether a step is on a node that the autoscaler adds or removes.
func automatic(s *state.State, step *graph.Step) bool {
	n := s.Node(step.Node)
	return n != nil && n.Autoscaling()
}

// checkOnlyScales keeps the autoscaler from a restart that somebody's unfinished upgrade still needs.
func (ch *Change) checkOnlyScales() error {
	for _, step := range ch.plan.Graph {
		if ch.traits.Autoscales && step.Disrupts() && !automatic(ch.State(), step) {
			return provisioner.Refusef("no node can join before this is done, which the autoscaler leaves to hk cluster apply %s: %s", ch.Name(), step.Label())
		}
	}
	return nil
}

// scalingNotes explain what the autoscaler does, and what it leaves.
func (ch *Change) scalingNotes() (notes []string) {
	if ch.scaling == nil {
		if ch.State().Spec.Autoscales() && ch.mayGrow() && slices.ContainsFunc(ch.plan.Graph, (*graph.Step).Disrupts) {
			return []string{"if pods find no room meanwhile, autoscaled pools grow within their limits"}
		}
		return nil
	}
	for _, d := range ch.decisions {
		notes = append(notes, d.Message)
	}
	for _, u := range ch.scaling.Unplaced {
		notes = append(notes, u.String())
	}
	return append(notes, ch.scaling.Notes...)
}
