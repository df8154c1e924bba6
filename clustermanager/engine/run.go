package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

// run is a Change under way.
type run struct {
	*Change
	events *events.Service
	lease  *cluster.Lease
	began  time.Time
	// previewed has the steps that the user saw.
	previewed graph.Graph
	// lowered says that the last round lowered the mesh's MTU, after it was planned.
	lowered bool
	// unsettled says that the last round was preempted, gave up a node or followed a decision, so that the autoscaler is asked again.
	unsettled bool
	// falseAlarms counts the times in a row that it then had nothing to do.
	falseAlarms int
}

// Run carries the change out, and tells the service what happens. It closes the service.
func (ch *Change) Run(ctx context.Context, service *events.Service) error {
	defer func() { _ = service.Close() }()
	if ch.options.DryRun {
		return errors.New("a dry run cannot be run")
	}
	r := &run{Change: ch, events: service, began: time.Now(), previewed: slices.Concat(ch.plan.Graph, ch.laterSteps())}
	service.Hide(ch.values.Secrets()...)
	if done, err := r.nothingToDo(); done || err != nil {
		r.announce(ctx)
		return err
	}

	var err error
	if r.lease, err = ch.NewLease(ch.command); err != nil {
		return err
	} else if ch.traits.Final {
		return r.tearDown(ctx)
	}
	defer func() { r.lease.Release(ctx) }()
	if ch.State().HasMaster() && !ch.plan.Rescue {
		if err := r.lease.Take(ctx); err != nil {
			return err
		}
	}
	// Intent is on disk, and with the masters, before anything is ordered.
	if err := cmp.Or(ch.Live.Update(func(s *state.State) { s.WrittenBy = ch.Version }), ch.Live.Keep(ch.Store)); err != nil {
		return err
	}
	return r.logged(ctx, func() []error {
		problems := r.rounds(ctx)
		if r.lease.Taken() && r.lease.Held() == nil {
			sharing, cancel := graph.Afterwards(ctx)
			defer cancel()
			if err := ch.ShareState(sharing); err != nil && ctx.Err() == nil {
				problems = append(problems, err)
			}
		}
		return problems
	})
}

// resumption is the command that takes an unfinished change further.
func resumption(s *state.State) string {
	if s.Operation.Traits().Final {
		return fmt.Sprintf("hk cluster %s %s", s.Operation.Kind, s.Spec.Name)
	}
	if r := s.Restore; r.NeedsBackup() {
		return fmt.Sprintf("hk cluster backup restore %s --from %s", s.Spec.Name, r.Backup)
	}
	return "hk cluster apply " + s.Spec.Name
}

// nothingToDo ends a run that would change nothing, without a lease or a log.
func (r *run) nothingToDo() (bool, error) {
	if r.traits.Final || len(r.plan.Graph.Work()) > 0 || r.Before.Operation != nil || r.State().Upgrade != nil {
		return false, nil
	}
	operation := r.State().Operation
	if err := r.Live.Update(func(s *state.State) { s.Operation = nil }); err != nil {
		return false, err
	}
	if r.StateShared() {
		return true, r.Live.Keep(r.Store)
	}
	return false, r.Live.Update(func(s *state.State) { s.Operation = operation })
}

// rounds runs the plan. It plans again for each node that is replaced in its
// turn, each stage of a rotation, each minor of an upgrade, a lower MTU, the second half of a restore, and the autoscaler's decisions.
func (r *run) rounds(ctx context.Context) []error {
	for round, replaced := 1, 0; ; round++ {
		if r.lease.Taken() {
			if err := r.ShareState(ctx); err != nil {
				return []error{err}
			}
		}
		if problems := r.runPlan(ctx, round); len(problems) > 0 || ctx.Err() != nil || r.traits.Scope == state.PeersOnly {
			return problems
		}
		s := r.State()
		if r.options.Phase != "" && !r.plan.Rescue && slices.ContainsFunc(s.Nodes, state.Node.InMotion) {
			return nil
		}
		switch outdated, later := topology.Outdated(s.Spec, s.Nodes), r.laterUpgrades(); {
		case r.plan.Rescue, slices.ContainsFunc(r.plan.Graph, func(step *graph.Step) bool { return step.Does(steps.Restored{}) }):
		case r.lowered && r.options.Phase == "":
		case r.unsettled && !r.traits.Disposable:
		case s.Rotating() && s.Restore == nil && r.options.Phase == "":
		case len(later) > 0:
			if err := r.Live.Update(func(s *state.State) { s.Versions, s.Upgrade = later[0], &state.Upgrade{From: s.Versions} }); err != nil {
				return list(err)
			}
		case !r.traits.Reconciles || r.options.Phase != "" || len(outdated) == 0 || s.Restore != nil:
			return list(r.Live.Update(r.finish))
		default:
			if replaced++; replaced > len(s.Nodes)+1 {
				return list(fmt.Errorf("new servers are still not of their pool's type and image: %s", strings.Join(outdated, ", ")))
			}
		}
		if err := r.planAgain(ctx); err != nil {
			return list(err)
		}
	}
}

func (r *run) finish(s *state.State) {
	for i, n := range s.Nodes {
		s.Nodes[i].Automatic = n.Autoscaling()
	}
	if r.options.Phase == "" && r.whole() {
		// A restore ends an upgrade over several minors at the one that it has reached.
		if !s.Versions.Satisfy(cluster.AskedVersions(s.Spec)) {
			s.Spec.Kubernetes.Version = s.Versions.Kubernetes
		}
		s.Upgrade, s.Restore = nil, nil
	}
	if r.options.Phase == "" || s.Upgrade == nil && s.Rotation == nil && len(s.Operation.Pending) == 0 {
		s.Operation = s.Outstanding(s.Operation.SetAside)
	}
}

func (r *run) planAgain(ctx context.Context) error {
	// The lease's renewals read the observation that is about to be replaced. It stays this run's for its term.
	held := r.lease
	held.Pause()
	defer func() {
		if !r.lease.Taken() {
			held.Release(ctx)
		}
	}()
	var err error
	if r.lease, err = r.NewLease(r.command); err != nil {
		return err
	}
	serial := r.State().Serial
	if err := r.Observe(ctx, func() error { return r.ObserveClouds(ctx) }); err != nil {
		return err
	}
	if r.State().Serial != serial {
		return errors.New("another run has changed the cluster between two rounds of this one")
	}
	if err := r.lease.Take(ctx); err != nil {
		return err
	}
	if err := r.reconcile(ctx, r.hints()); err != nil {
		return err
	}
	r.scaleAgain(ctx)
	if err := r.makePlan(ctx); err != nil {
		return err
	}
	return checkConsent(r.State(), r.previewed, r.plan.Graph)
}

func (r *run) runPlan(ctx context.Context, round int) []error {
	work := steps.NewRound(r.Cluster, steps.Input{
		Graph: r.plan.Graph, Values: r.values, Source: r.source, Events: r.events, Lease: r.lease, Began: r.began,
		Warned: r.warnings, Whole: r.whole(), FinalMinor: r.finalVersions().Minor(), DeleteData: r.options.DeleteData, DrainTimeout: r.options.DrainTimeout,
	})
	if round > 1 {
		for _, step := range r.plan.Graph {
			step.Name = fmt.Sprintf("%s (round %d)", step.Name, round)
		}
	}
	var timeline graph.Timeline
	decided := r.tellDecisions()
	preemption, stopWatching := r.watchDemand(ctx)
	halt := func(step *graph.Step) bool { return r.lease.Held() != nil || preemption.halts(step) }
	problems := graph.Runner{Do: preemption.around(timeline.Timing(work.Do)), Publish: r.events.Publish, Halt: halt}.Run(ctx, r.plan.Graph)
	stopWatching()
	r.announce(ctx)
	r.lowered, r.unsettled = work.LoweredMTU(), preemption.happened() || decided && r.traits.Autoscales
	problems = r.absorbFailures(problems)
	r.tellDecisions()
	r.spans = append(r.spans, timeline.Spans(r.plan.Graph)...)
	return append(problems, list(r.lease.Held())...)
}

func list(err error) []error {
	if err == nil {
		return nil
	}
	return []error{err}
}

// Outcome is what to tell the user after a run.
type Outcome struct {
	Cluster string
	Nodes   int
	Monthly provisioner.Price
	// Balancers are those that are new.
	Balancers []provisioner.Balancer
	// Finished is false after a run of one phase that leaves more to do.
	Finished bool
	// Created says that the run was that of create.
	Created bool
	// OwnKey is the path of an SSH key that exists only because hk made it.
	OwnKey string
}

// Outcome describes the cluster as the run left it.
func (ch *Change) Outcome() Outcome {
	s := ch.State()
	outcome := Outcome{Cluster: s.Spec.Name, Nodes: len(s.Where(func(n state.Node) bool { return !n.Spare })), Monthly: s.Monthly(), Finished: s.Operation == nil, Created: ch.traits.Creates}
	for _, b := range s.Balancers {
		if old, _ := ch.Before.Balancer(b.Purpose); outcome.Created || old.Address != b.Address {
			outcome.Balancers = append(outcome.Balancers, b)
		}
	}
	if ch.traits.Creates && ch.SSHKeys != nil && ch.SSHKeys.Source() == ch.OwnKeyPath() {
		outcome.OwnKey = ch.OwnKeyPath()
	}
	return outcome
}
