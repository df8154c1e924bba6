package clustermanager

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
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
	// Abandon has apply call off the rest of an unfinished patch, reboot or restart.
	Abandon bool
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

// whole reports whether the command is about all of the cluster, not only its own steps.
func (ch *Change) whole() bool {
	return ch.command == state.Create || ch.command == state.Apply || ch.command == state.UpgradeTo || ch.command == state.RestoreBackup
}

// makePlan checks what the roster asks for, prices it, and plans.
func (ch *Change) makePlan(ctx context.Context) error {
	ch.observeNodes(ctx, everyNode) // own hosts that are new
	for _, check := range []func(context.Context) error{ch.preflight, ch.checkCgroups, ch.quote, ch.pinChecksums, ch.observeVolumes} {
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
	if err := ch.checkRemovals(); err != nil {
		return err
	}
	switch {
	case ch.plan.Rescue && ch.command == state.Apply && ch.Differs(ch.before, ch.state().Spec):
		return refusef("no master can be reached without a bastion, so this file cannot be planned: first run hk cluster apply %s without it", ch.name())
	case ch.plan.Rescue:
		return ctx.Err()
	case ch.command == state.Mend:
		ch.plan.OnlySafe()
	case !ch.whole():
		ch.plan.Narrow(ch.state(), ch.seen)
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
