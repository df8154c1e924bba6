package clustermanager

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

// Options are what any change can be told.
type Options struct {
	// DryRun takes no lock and makes no key. Its Change must not be run.
	DryRun bool
	// Phase limits the run to one of plan.Phases.
	Phase string
	// AllowDestroy lets apply remove nodes, and DeleteData lets local volumes go with them.
	AllowDestroy, DeleteData bool
	// Overwrite lets a file undo what commands changed.
	Overwrite bool
	// UntestedVersion allows a Kubernetes that is newer than this hk.
	UntestedVersion bool
	// OlderHK allows this hk on a cluster that a newer one last changed.
	OlderHK        bool
	MaxUnavailable int
	DrainTimeout   time.Duration
	// rosterOnly stops before the plan, for Terraform.
	rosterOnly bool
}

// lockFor returns the command to lock the cluster for, and none in a dry run.
func (o Options) lockFor(command state.Command) state.Command {
	if o.DryRun {
		return ""
	}
	return command
}

// request is what one command asks for.
type request struct {
	command state.Command
	// words are its arguments. Saying the same again resumes an unfinished one.
	words string
	// edit changes the wish. It is not called for a request that is resumed.
	edit func(w *wish) error
	// repeats has edit called all the same.
	repeats bool
	file    *spec.Cluster
}

// wish is what a request may change.
type wish struct {
	// now is the state before the change.
	now  *state.State
	seen plan.Observation

	spec    spec.Cluster
	hints   topology.Hints
	pending []string
	// abandoned nodes leave the roster, and their machines stay as they are.
	abandoned []string
	// anew names the addons that take this hk's catalogue entry.
	anew []string
	// mark changes the rest of the state.
	mark func(*state.State)
}

// Change is a plan that is ready to run. Nothing has been changed or saved
// until Run is called. The caller must Close it.
type Change struct {
	*cluster
	options Options
	command state.Command
	values  spec.Values
	quotes  map[string]provisioner.Quote
	plan    plan.Plan
	// before is the state that the request found.
	before   *state.State
	warnings []string
	// source is the backup of a restore.
	source *source
	spans  []graph.Span
}

// Spans returns when each step ran, once Run has returned.
func (ch *Change) Spans() []graph.Span { return ch.spans }

// Close lets others at the cluster.
func (ch *Change) Close() { ch.close() }

// change opens a cluster and plans a request.
func (m *Manager) change(ctx context.Context, name string, r request, options Options) (*Change, error) {
	c, err := m.open(ctx, name, access{file: r.file, lockFor: options.lockFor(r.command)})
	if err != nil {
		return nil, err
	}
	return c.prepare(ctx, r, options)
}

// prepare is the path of every change, up to its plan. It closes c on failure.
func (c *cluster) prepare(ctx context.Context, r request, options Options) (*Change, error) {
	ch := &Change{cluster: c, options: options, command: r.command}
	err := c.observe(ctx, func() error { return c.observeClouds(ctx, false) })
	if err == nil {
		err = ch.want(ctx, r)
	}
	if err == nil && !options.rosterOnly {
		err = ch.makePlan(ctx)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return ch, nil
}

// want takes the request into the state in memory: its spec, versions and roster.
func (ch *Change) want(ctx context.Context, r request) error {
	now := ch.state()
	ch.before = now
	if err := ch.checkOpen(); err != nil {
		return err
	}
	w := &wish{now: now, seen: ch.seen, spec: now.Spec.Clone(), hints: ch.hints(), mark: func(*state.State) {}}
	operation := now.Operation
	resumed := operation != nil && operation.Kind == r.command && operation.Request == r.words
	if !resumed || r.repeats {
		if err := r.edit(w); err != nil {
			return err
		}
	}
	if operation == nil || !resumed && (r.command != state.Apply || operation.Kind == state.Mend) {
		operation = &state.Operation{Kind: r.command, Request: r.words, Pending: w.pending, Control: operation != nil && operation.Control, Unattended: ch.Daemon}
	}

	// What a person goes on with is theirs.
	if operation.Unattended && !ch.Daemon {
		taken := *operation
		taken.Unattended, operation = false, &taken
	}

	if err := cmp.Or(w.spec.Validate(), spec.Frozen(now.Spec, w.spec)); err != nil {
		return err
	}
	versions, upgrade, err := ch.resolveVersions(w.spec, r.command)
	if err != nil {
		return provisioner.Refuse(err)
	}
	if ch.values, err = w.spec.ReadForNodes(); err != nil {
		return err
	} else if ch.values.Unread != nil && (ch.whole() && r.command != state.RestoreBackup || r.command == state.Addon) {
		return ch.values.Unread
	}
	revoked, err := ch.revokedBy(w.spec)
	if err != nil {
		return err
	}
	if err := ch.live.Update(func(s *state.State) {
		s.Edits = editsAfter(now, w.spec, r)
		s.Spec, s.Versions, s.Upgrade, s.Operation = w.spec, versions, upgrade, operation
		s.MTU, s.Providers = cmp.Or(w.spec.Network.MTU, s.MTU), providersOf(w.spec, s.Providers)
		if s.Revoked = revoked; s.Scheduled.IsZero() && s.Spec.Backups.Schedule != "" || now.Spec.Backups.Schedule != s.Spec.Backups.Schedule {
			s.Scheduled = time.Now().UTC().Truncate(time.Second)
		}
		s.Releases = append(slices.Clip(s.Releases), ch.unrecordedReleases()...)
		s.PinAddons(w.anew...)
		w.mark(s)
	}); err != nil {
		return err
	}
	// A cloud that is new to the cluster may have external servers waiting.
	if w.spec.IsExternal() && len(now.Providers) != len(ch.state().Providers) {
		if err := ch.observeClouds(ctx, true); err != nil {
			return err
		}
		w.hints.Offered = ch.offered()
	}
	if err := ch.reconcile(w.hints, w.abandoned...); err != nil {
		return err
	}
	if err := ch.wantGuests(); err != nil {
		return err
	}
	if len(now.Spec.Operators) == 0 && len(w.spec.Operators) > 0 || now.Helm != ch.state().Helm {
		ch.observeAPI(ctx)
	}
	// The first look was by the old spec, and judged nothing that the user manages.
	if !reflect.DeepEqual(now.Spec, w.spec) || len(w.anew) > 0 || len(now.Nodes) != len(ch.state().Nodes) || len(w.abandoned) > 0 || w.spec.Hetzner.Firewall.Mode == "check" {
		return ch.observeClouds(ctx, true)
	}
	return nil
}

// whole reports whether the command is about all of the cluster, not only its own steps.
func (ch *Change) whole() bool {
	return ch.command == state.Create || ch.command == state.Apply || ch.command == state.UpgradeTo || ch.command == state.RestoreBackup
}

func (ch *Change) hints() topology.Hints {
	hints := topology.Hints{Down: map[string]bool{}, Hold: ch.command != state.Apply, Guests: ch.state().Addresses().Guests, Offered: ch.offered()}
	for _, n := range ch.state().Where(state.Node.Member) {
		hints.Down[n.Name] = ch.seen.Silent[n.Name] != nil
		if ch.command == state.Apply && !ch.Daemon && ch.seen.Gone[n.Name] && n.Host == nil {
			hints.Replace = append(hints.Replace, n.Name)
		}
	}
	return hints
}

// reconcile makes the roster lead to the spec.
func (ch *Change) reconcile(hints topology.Hints, abandoned ...string) error {
	s := ch.state()
	roster, err := topology.Reconcile(s.Spec, s.Nodes, hints)
	if err != nil {
		return provisioner.Refuse(err)
	}
	roster = slices.DeleteFunc(roster, func(n state.Node) bool { return slices.Contains(abandoned, n.Name) })
	control := false
	for i := range roster {
		n := &roster[i]
		control = control || n.IsControl() && n.InMotion()
		if s.Phase == state.Established {
			continue
		}
		// The first members are told of each other as they start.
		if old := s.Node(n.Name); s.Authority != "" && n.IsControl() && (old == nil || old.Etcd != n.Etcd || n.Leaving) {
			return refusef("masters and etcd cannot change before the cluster has worked once: let create finish as it was begun, or delete the cluster")
		}
		if n.Etcd == state.Exiting {
			n.Etcd = ""
		}
	}
	return ch.live.Update(func(s *state.State) {
		s.Nodes, s.Operation.Control = roster, s.Operation.Control || control
	})
}

// makePlan checks what the roster asks for, prices it, and plans.
func (ch *Change) makePlan(ctx context.Context) error {
	ch.observeNodes(ctx, everyNode) // own hosts that are new
	for _, check := range []func(context.Context) error{ch.preflight, ch.quote, ch.pinChecksums, ch.checkRemovals} {
		if err := check(ctx); err != nil {
			return err
		}
	}
	in := plan.Input{State: ch.state(), Values: ch.values, Seen: ch.seen, Quotes: ch.quotes, MaxUnavailable: ch.options.MaxUnavailable}
	if ch.command == state.PowerCycle {
		n, err := nodeOf(in.State, in.State.Operation.Request)
		// One that was cut short may have happened, and the server be booting.
		if o := ch.before.Operation; o == nil || o.Kind != state.PowerCycle {
			ch.plan = plan.Reset(n)
		}
		return err
	}
	var err error
	if ch.plan, err = plan.Make(in); err != nil {
		return provisioner.Refuse(err)
	}
	switch {
	case ch.plan.Rescue && ch.command == state.Apply && ch.Differs(ch.before, ch.state().Spec):
		return refusef("no master can be reached without a bastion, so this file cannot be planned: first run hk cluster apply %s without it", ch.name())
	case ch.plan.Rescue:
		return ctx.Err()
	case ch.command == state.Mend:
		ch.plan.OnlySafe()
	case !ch.whole():
		ch.plan.Narrow(ch.state())
	}
	if phase := ch.options.Phase; phase != "" {
		if !slices.Contains(plan.Phases(), phase) {
			return refusef("there is no phase %q: use one of %s", phase, strings.Join(plan.Phases(), ", "))
		}
		if err := ch.plan.OnlyPhase(phase); err != nil {
			return provisioner.Refuse(err)
		}
	}
	return ctx.Err()
}

func (ch *Change) quote(ctx context.Context) error {
	ch.quotes = map[string]provisioner.Quote{}
	for provider, cloud := range ch.clouds {
		orders := ch.orders(provider)
		quotes, err := cloud.Quote(ctx, orders)
		if err != nil {
			return err
		}
		for i, order := range orders {
			ch.quotes[order.Node] = quotes[i]
			if _, _, err := ch.userData(*ch.state().Node(order.Node)); err != nil {
				return provisioner.Refuse(fmt.Errorf("pool %s: %w", order.Pool, err))
			}
		}
	}
	return ch.live.Update(func(s *state.State) {
		for i := range s.Nodes {
			n := &s.Nodes[i]
			if facts := ch.facts(n.Name); facts != nil {
				n.Arch = facts.Arch
			}
			n.Arch = cmp.Or(ch.quotes[n.Name].Arch, n.Arch)
		}
	})
}

// Interrupts reports whether the change restarts or removes anything, and so needs consent.
func (ch *Change) Interrupts() bool {
	return ch.plan.Rescue || ch.plan.Graph.Has(graph.Restart) || ch.plan.Graph.Has(graph.Destroy)
}
