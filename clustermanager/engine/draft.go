package engine

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

// Draft is what a request may change.
type Draft struct {
	Env     *cluster.Env
	options Options
	// Before is the state before the change.
	Before *state.State
	Seen   cluster.Observation

	Spec    spec.Cluster
	Hints   topology.Hints
	Pending []string
	// Abandoned nodes leave the state, and their machines stay as they are.
	Abandoned []string
	// RepinnedAddons names the addons that take this hk's catalogue entry.
	RepinnedAddons []string
	// Mark changes the rest of the state.
	Mark func(*state.State)
}

// draft takes the request into the state in memory: its spec, versions and nodes.
func (ch *Change) draft(ctx context.Context, r Request) error {
	now := ch.State()
	ch.Before = now
	if err := ch.checkOpen(); err != nil {
		return err
	}
	d := &Draft{Env: ch.Env, options: ch.options, Before: now, Seen: ch.Seen, Spec: now.Spec.Clone(), Hints: ch.hints(), Mark: func(*state.State) {}}
	if r.Edit != nil && (!r.resumes(now.Operation) || r.Repeats) {
		if err := r.Edit(d); err != nil {
			return err
		}
	}
	operation := ch.operationFor(r, d.Pending)
	if err := cmp.Or(d.Spec.Validate(), spec.Frozen(now.Spec, d.Spec)); err != nil {
		return err
	}
	versions, upgrade, err := ch.resolveVersions(d.Spec)
	if err != nil {
		return provisioner.Refuse(err)
	}
	if ch.values, err = d.Spec.ReadForNodes(); err != nil {
		return err
	} else if ch.values.Unread != nil && ch.changesAddons() && !ch.traits.ReplacesData {
		return ch.values.Unread
	}
	revoked, err := ch.revokedBy(d.Spec)
	if err != nil {
		return err
	}
	if err := ch.Live.Update(func(s *state.State) {
		s.Edits = editsAfter(now, d.Spec, r)
		s.Spec, s.Versions, s.Upgrade, s.Operation = d.Spec, versions, upgrade, operation
		s.MTU, s.Providers = cmp.Or(d.Spec.Network.MTU, s.MTU), desired.ProvidersOf(d.Spec, s.Providers)
		if s.Revoked = revoked; s.Scheduled.IsZero() && s.Spec.Backups.Schedule != "" || now.Spec.Backups.Schedule != s.Spec.Backups.Schedule {
			s.Scheduled = time.Now().UTC().Truncate(time.Second)
		}
		s.Releases = append(slices.Clip(s.Releases), ch.unrecordedReleases()...)
		s.PinAddons(d.RepinnedAddons...)
		if s.Spec.HasNewerKeys() {
			s.Format = state.Format
		}
		d.Mark(s)
	}); err != nil {
		return err
	}
	// A cloud that is new to the cluster may have external servers waiting.
	if d.Spec.IsExternal() && len(now.Providers) != len(ch.State().Providers) {
		if err := ch.ObserveClouds(ctx); err != nil {
			return err
		}
		d.Hints.Offered = ch.Offered()
	}
	for _, pool := range d.Spec.Pools {
		if _, known := now.Spec.Pool(pool.Name); !known || len(now.Nodes) == 0 {
			d.Hints.Sizes[pool.Name] = pool.FirstSize()
		}
	}
	if err := ch.reconcile(ctx, d.Hints, d.Abandoned...); err != nil {
		return err
	}
	if err := ch.draftScaling(ctx, r.resumes(now.Operation)); err != nil {
		return err
	}
	if err := ch.draftOperatorPeers(); err != nil {
		return err
	}
	if len(now.Spec.Operators) == 0 && len(d.Spec.Operators) > 0 || now.Helm != ch.State().Helm {
		ch.ObserveAPI(ctx)
	}
	// The first observation was by the old spec.
	if !reflect.DeepEqual(now.Spec, d.Spec) || len(d.RepinnedAddons) > 0 || len(now.Nodes) != len(ch.State().Nodes) || len(d.Abandoned) > 0 {
		return ch.ObserveClouds(ctx)
	}
	return nil
}

// operationFor returns the unfinished operation if the request goes on with that, else a new one.
func (ch *Change) operationFor(r Request, pending []string) *state.Operation {
	now := ch.State()
	old := cmp.Or(now.Operation, &state.Operation{})
	outstanding := now.Outstanding(now.Operation)
	abandons := ch.options.Abandon && outstanding != nil && now.Restore == nil
	if now.Operation != nil && !abandons && (r.resumes(old) || ch.traits.Reconciles && !old.Traits().Disposable) {
		resumed := *old
		resumed.Unattended = old.Unattended && ch.Daemon // what a person goes on with is theirs
		return &resumed
	}
	operation := &state.Operation{Kind: r.Command, Request: r.Words, Pending: pending, Control: old.Control, Unattended: ch.Daemon}
	if outstanding != nil && !abandons && outstanding.Kind == r.Command && outstanding.Pending == nil {
		operation.SetAside = outstanding.SetAside // an upgrade or a rotation, in other words
	} else if outstanding != nil && !abandons {
		operation.SetAside = outstanding
		ch.warnings = append(ch.warnings, fmt.Sprintf("an earlier %s is not finished: go on with it afterwards, with hk cluster apply %s", outstanding.Kind, ch.Name()))
	}
	return operation
}

func (ch *Change) hints() topology.Hints {
	hints := topology.Hints{Down: map[string]bool{}, Hold: !ch.traits.Reconciles, OperatorPeers: ch.State().Addresses().OperatorPeers, Offered: ch.Offered()}
	hints.Fill, hints.Sizes, hints.Lost, hints.Backoff = ch.whole(), map[string]int{}, map[string]bool{}, map[string]bool{}
	for _, n := range ch.State().Where(state.Node.Waiting) {
		hints.Down[n.Name], hints.Lost[n.Name] = ch.Seen.Trouble(n) != nil, ch.Seen.LostSpare(n)
	}
	for _, pool := range ch.State().Spec.Pools {
		hints.Backoff[pool.Name] = slices.ContainsFunc([]state.Subject{{Pool: pool.Name}, {Pool: pool.Name, Orders: true}}, func(subject state.Subject) bool {
			return ch.State().Scaling.BackingOff(subject, time.Now()) != nil
		})
	}
	for _, n := range ch.State().Where(state.Node.Member) {
		hints.Down[n.Name] = ch.Seen.Silent[n.Name] != nil
		if ch.traits.Reconciles && !ch.Daemon && ch.Seen.Gone[n.Name] && n.Host == nil {
			hints.Replace = append(hints.Replace, n.Name)
		}
	}
	return hints
}

// reconcile makes the list of nodes lead to the spec.
func (ch *Change) reconcile(ctx context.Context, hints topology.Hints, abandoned ...string) error {
	s := ch.State()
	hints.Movable = map[string]bool{}
	outdated := topology.Outdated(s.Spec, s.Nodes)
	for _, name := range slices.Concat(hints.Replace, outdated[:min(len(outdated), 1)]) {
		n := s.Node(name)
		hints.Movable[name] = n != nil && len(s.Spares(n.Pool)) > 0 && ch.movable(ctx, name)
	}
	allNodes, err := topology.Reconcile(s.Spec, s.Nodes, hints)
	if err != nil {
		return provisioner.Refuse(err)
	}
	allNodes = slices.DeleteFunc(allNodes, func(n state.Node) bool { return slices.Contains(abandoned, n.Name) })
	control := false
	for i := range allNodes {
		n := &allNodes[i]
		control = control || n.IsControl() && n.InMotion()
		if s.Phase == state.Established {
			continue
		}
		// The first members are told of each other as they start.
		if old := s.Node(n.Name); s.Authority != "" && n.IsControl() && (old == nil || old.Etcd != n.Etcd || n.Leaving) {
			return provisioner.Refusef("masters and etcd cannot change before the cluster has worked once: let create finish as it was begun, or delete the cluster")
		}
		if n.Etcd == state.Exiting {
			n.Etcd = ""
		}
	}
	return ch.Live.Update(func(s *state.State) {
		s.Nodes, s.Operation.Control = allNodes, s.Operation.Control || control
	})
}

// TakeFile makes a cluster file the spec, unless that would undo a command unasked.
func (d *Draft) TakeFile(file spec.Cluster) error {
	d.Spec = d.Env.WithDefaults(file)
	d.Spec.SSH = d.Before.Spec.SSH
	if d.options.Overwrite {
		return nil
	}
	return checkEdits(d.Before, d.Spec)
}

// Pool returns one of the draft's pools to change, or nil.
func (d *Draft) Pool(name string) *spec.Pool {
	if i := slices.IndexFunc(d.Spec.Pools, func(p spec.Pool) bool { return p.Name == name }); i >= 0 {
		return &d.Spec.Pools[i]
	}
	return nil
}

// Size returns how many nodes one of the draft's pools has.
func (d *Draft) Size(p *spec.Pool) int {
	if p.Autoscale == nil {
		return p.Size()
	}
	return d.Before.PoolSize(p.Name)
}

// Resize sets that. The size of an autoscaled pool is no part of the spec, and must be in its range.
func (d *Draft) Resize(p *spec.Pool, size int) error {
	if p.Autoscale == nil {
		p.Count = size
	} else if d.Hints.Sizes[p.Name] = size; size < p.Autoscale.Min && size < d.Size(p) || size > p.Size() {
		return provisioner.Refusef("the pool %s would have %d nodes, and its autoscale allows %d to %d: change that in the cluster file", p.Name, size, p.Autoscale.Min, p.Size())
	}
	return nil
}

// unrecordedReleases returns those that hk installed in a run which ended before the masters had its state.
func (ch *Change) unrecordedReleases() (found []state.Release) {
	for _, a := range ch.Before.Addons() {
		record := desired.Record(a)
		if ch.Seen.Releases[record.Key()].Digest != "" && !slices.ContainsFunc(ch.Before.Releases, func(r state.Release) bool { return r.Key() == record.Key() }) {
			found = append(found, record)
		}
	}
	return found
}
