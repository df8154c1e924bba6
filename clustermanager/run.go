package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/wireguard"
)

// run is a Change under way.
type run struct {
	*Change
	events *events.Service
	lease  *lease
	began  time.Time
	// previewed has the steps that the user saw.
	previewed graph.Graph

	// What steps leave for later ones, beyond the state. Guarded by mu.
	rosters map[string]*wireguard.Roster
	applied map[[2]string]bool
	sums    sync.Mutex
	roster  plan.Rosters
	// sending counts the peers that are on their way to nodes.
	sending *semaphore.Weighted
	// nextHostKeys has the host key script's variables for each server that this run ordered.
	nextHostKeys sync.Map
	// lowered says that the mesh's MTU changed after this round was planned.
	lowered atomic.Bool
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
		return err
	}

	var err error
	if r.lease, err = ch.newLease(ch.command); err != nil {
		return err
	}
	defer func() { r.lease.release(ctx) }()
	if ch.state().HasMaster() && !ch.plan.Rescue {
		if err := r.lease.take(ctx); err != nil {
			return err
		}
	}
	// Intent is on disk, and with the masters, before anything is ordered.
	if err := cmp.Or(ch.live.Update(func(s *state.State) { s.WrittenBy = ch.Version }), ch.live.Keep(ch.Store)); err != nil {
		return err
	}
	resume := func() string {
		saved, _ := ch.Store.Load(ch.name()) // on a full disk, that lags behind
		return resumption(cmp.Or(saved, ch.state()))
	}
	return ch.logged(ctx, service, resume, func() []error {
		problems := r.rounds(ctx)
		if r.lease.taken() && r.lease.held() == nil {
			sharing, cancel := afterwards(ctx)
			defer cancel()
			if err := ch.shareState(sharing); err != nil && ctx.Err() == nil {
				problems = append(problems, err)
			}
		}
		return problems
	})
}

// resumption is the command that takes an unfinished change further.
func resumption(s *state.State) string {
	if r := s.Restore; r != nil && !r.Swapped {
		return fmt.Sprintf("hk cluster backup restore %s --from %s", s.Spec.Name, r.Backup)
	}
	return "hk cluster apply " + s.Spec.Name
}

// afterwards returns a context for tidying up, which gets a moment even after an interruption.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
}

// nothingToDo ends a run that would change nothing, without a lease or a log.
func (r *run) nothingToDo() (bool, error) {
	if len(r.plan.Graph.Work()) > 0 || r.before.Operation != nil || r.state().Upgrade != nil {
		return false, nil
	}
	operation := r.state().Operation
	if err := r.live.Update(func(s *state.State) { s.Operation = nil }); err != nil {
		return false, err
	}
	if r.stateShared() {
		return true, r.live.Keep(r.Store)
	}
	return false, r.live.Update(func(s *state.State) { s.Operation = operation })
}

// rounds runs the plan. It plans again for each node that is replaced in its
// turn, each stage of a rotation, each minor of an upgrade, a lower MTU, and the second half of a restore.
func (r *run) rounds(ctx context.Context) []error {
	for round, replaced := 1, 0; ; round++ {
		if r.lease.taken() {
			if err := r.shareState(ctx); err != nil {
				return []error{err}
			}
		}
		if problems := r.runPlan(ctx, round); len(problems) > 0 || ctx.Err() != nil || r.command == state.Connect {
			return problems
		}
		s := r.state()
		if r.options.Phase != "" && !r.plan.Rescue && slices.ContainsFunc(s.Nodes, state.Node.InMotion) {
			return nil
		}
		switch outdated, later := topology.Outdated(s.Spec, s.Nodes), r.laterUpgrades(); {
		case r.plan.Rescue, slices.ContainsFunc(r.plan.Graph, func(step *graph.Step) bool { return step.Kind == plan.Restored }):
		case r.lowered.Swap(false) && r.options.Phase == "":
		case s.Rotating() && s.Restore == nil && r.options.Phase == "":
		case len(later) > 0:
			if err := r.live.Update(func(s *state.State) { s.Versions, s.Upgrade = later[0], &state.Upgrade{From: s.Versions} }); err != nil {
				return list(err)
			}
		case r.command != state.Apply || r.options.Phase != "" || len(outdated) == 0 || s.Restore != nil:
			return list(r.live.Update(r.finish))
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
	if r.options.Phase == "" && r.whole() {
		// A restore ends an upgrade over several minors at the one that it has reached.
		if !s.Versions.Satisfy(askedVersions(s.Spec)) {
			s.Spec.Kubernetes.Version = s.Versions.Kubernetes
		}
		s.Upgrade, s.Restore = nil, nil
	}
	if r.options.Phase == "" || s.Upgrade == nil && s.Rotation == nil && len(s.Operation.Pending) == 0 {
		s.Operation = s.Outstanding(s.Operation.SetAside)
	}
}

func (r *run) planAgain(ctx context.Context) error {
	// The lease's renewals read the observation that is about to be replaced.
	r.lease.release(ctx)
	var err error
	if r.lease, err = r.newLease(r.command); err != nil {
		return err
	}
	if err := r.observe(ctx, func() error { return r.observeClouds(ctx, true) }); err != nil {
		return err
	}
	if r.state().Operation == nil {
		return errors.New("the masters have a newer state than this run began with")
	}
	if err := r.lease.take(ctx); err != nil {
		return err
	}
	if err := r.reconcile(r.hints()); err != nil {
		return err
	}
	if err := r.makePlan(ctx); err != nil {
		return err
	}
	return checkConsent(r.previewed, r.plan.Graph)
}

func (r *run) runPlan(ctx context.Context, round int) []error {
	s := r.state()
	r.rosters, r.applied = map[string]*wireguard.Roster{}, map[[2]string]bool{}
	r.sending = semaphore.NewWeighted(peersInFlight)
	roster := r.roster.Of(s)
	for _, n := range s.Nodes {
		r.describe(n)
		if facts := r.facts(n.Name); facts != nil && facts.Mesh != nil && facts.Mesh.Peers == roster.Digest(n.MeshKey) {
			r.rosters[n.Name] = roster
		}
	}
	if round > 1 {
		for _, step := range r.plan.Graph {
			step.Name = fmt.Sprintf("%s (round %d)", step.Name, round)
		}
	}
	var timeline graph.Timeline
	problems := graph.Runner{Do: timeline.Timing(r.do), Publish: r.events.Publish, Halt: r.lease.held}.Run(ctx, r.plan.Graph)
	r.spans = append(r.spans, timeline.Spans(r.plan.Graph)...)
	return append(problems, list(r.lease.held())...)
}

func (r *run) describe(n state.Node) { r.events.Publish(described(n)) }

func described(n state.Node) events.Event {
	return events.Event{Node: n.Name, Status: events.Described, Roles: n.RoleNames(), Address: n.Address}
}

func list(err error) []error {
	if err == nil {
		return nil
	}
	return []error{err}
}

// Outcome is what to tell the user after a run.
type Outcome struct {
	Cluster   string
	Nodes     int
	Monthly   provisioner.Price
	Balancers []provisioner.Balancer
	// Finished is false after a run of one phase that leaves more to do.
	Finished bool
	// OwnKey is the path of an SSH key that exists only because hk made it.
	OwnKey string
}

// Outcome describes the cluster as the run left it.
func (ch *Change) Outcome() Outcome {
	s := ch.state()
	outcome := Outcome{Cluster: s.Spec.Name, Nodes: len(s.Nodes), Monthly: s.Monthly(), Balancers: s.Balancers, Finished: s.Operation == nil}
	if ch.command == state.Create && ch.keys != nil && ch.keys.Source() == ch.ownKeyPath() {
		outcome.OwnKey = ch.ownKeyPath()
	}
	return outcome
}
