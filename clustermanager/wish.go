package clustermanager

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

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

func (r request) resumes(o *state.Operation) bool {
	return o != nil && o.Kind == r.command && o.Request == r.words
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

// want takes the request into the state in memory: its spec, versions and roster.
func (ch *Change) want(ctx context.Context, r request) error {
	now := ch.state()
	ch.before = now
	if err := ch.checkOpen(); err != nil {
		return err
	}
	w := &wish{now: now, seen: ch.seen, spec: now.Spec.Clone(), hints: ch.hints(), mark: func(*state.State) {}}
	if !r.resumes(now.Operation) || r.repeats {
		if err := r.edit(w); err != nil {
			return err
		}
	}
	operation := ch.operationFor(r, w.pending)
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

// operationFor returns the unfinished operation if the request goes on with that, else a new one.
func (ch *Change) operationFor(r request, pending []string) *state.Operation {
	now := ch.state()
	old := cmp.Or(now.Operation, &state.Operation{})
	outstanding := now.Outstanding(now.Operation)
	abandons := ch.options.Abandon && outstanding != nil && now.Restore == nil
	if now.Operation != nil && !abandons && (r.resumes(old) || r.command == state.Apply && old.Kind != state.Mend) {
		resumed := *old
		resumed.Unattended = old.Unattended && ch.Daemon // what a person goes on with is theirs
		return &resumed
	}
	operation := &state.Operation{Kind: r.command, Request: r.words, Pending: pending, Control: old.Control, Unattended: ch.Daemon}
	if outstanding != nil && !abandons && outstanding.Kind == r.command && outstanding.Pending == nil {
		operation.SetAside = outstanding.SetAside // an upgrade or a rotation, in other words
	} else if outstanding != nil && !abandons {
		operation.SetAside = outstanding
		ch.warnings = append(ch.warnings, fmt.Sprintf("an earlier %s is not finished: go on with it afterwards, with hk cluster apply %s", outstanding.Kind, ch.name()))
	}
	return operation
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
