package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/terraform"
)

// reconciler is the provider of every cloud. It keeps prices and offers for as long as it lives, so each run makes its own.
type reconciler[S any] struct {
	empty   survey[S]
	pools   provisioner.Pools
	sshRule Cache[survey[S]]

	established atomic.Bool
	// labelling is held for writing to label all servers, and for reading to label one: an API may only replace them as a whole.
	labelling sync.RWMutex
	// preparing and balancing keep two callers from making the same thing.
	preparing, balancing sync.Mutex
	// moves counts the servers that came or went behind a load balancer, and followed those that its members reflect.
	moves    atomic.Int64
	followed int64 // under balancing

	mu     sync.Mutex
	seen   map[string]S       // the cluster's servers, by id
	offers map[string][]Offer // by node, from Quote
	ready  prepared[S]
}

// prepared is what new servers are ordered with.
type prepared[S any] struct {
	survey[S]
	// changes counts those that Prepare has made so far.
	changes int
}

// New returns the provider for a cluster's pools in a driver's cloud. It sends no request.
func New[S any](driver Driver[S], cluster provisioner.Cluster, pools provisioner.Pools) provisioner.Provider {
	return &reconciler[S]{empty: survey[S]{driver, Scope{Cluster: cluster}}, pools: pools, seen: map[string]S{}, offers: map[string][]Offer{}}
}

// begin returns a survey that has read nothing yet.
func (r *reconciler[S]) begin(scope Scope) survey[S] {
	scope.Cluster, scope.Established = r.empty.scope.Cluster, r.established.Load()
	return r.empty.fork(func(s *Scope) { *s = scope })
}

// survey reads all that the cloud holds for the cluster.
func (r *reconciler[S]) survey(ctx context.Context, orders []provisioner.Order) (survey[S], error) {
	r.mu.Lock()
	s := r.begin(Scope{Orders: orders, Offers: maps.Clone(r.offers)})
	r.mu.Unlock()
	if err := s.read(ctx, everything, true); err != nil {
		return s, err
	}
	if slices.ContainsFunc(s.identities(), isEstablished) {
		r.established.Store(true)
	}
	r.mu.Lock()
	clear(r.seen)
	r.mu.Unlock()
	r.remember(s.servers()...)
	return s.fork(func(scope *Scope) { scope.Established = r.established.Load() }), nil
}

// unblocked is survey for a caller that is about to change something.
func (r *reconciler[S]) unblocked(ctx context.Context, orders []provisioner.Order) (survey[S], error) {
	s, err := r.survey(ctx, orders)
	if err != nil {
		return s, err
	}
	return s, s.blocker()
}

func isEstablished(id Identity) bool { return id.Established }

// Observe implements provisioner.Provider.
func (r *reconciler[S]) Observe(ctx context.Context, known []string) (inv provisioner.Inventory, err error) {
	s, err := r.survey(ctx, nil)
	if err != nil {
		return inv, err
	}
	// A list that shrinks between two pages misses a server.
	listed := map[string]bool{}
	for _, id := range s.Servers().identities() {
		listed[id.ID] = true
	}
	for _, id := range Where(known, func(id string) bool { return !listed[id] }) {
		switch server, err := r.get(ctx, id); {
		case errors.Is(err, ErrNotFound):
			inv.Gone = append(inv.Gone, id)
		case err != nil:
			return provisioner.Inventory{}, err
		default:
			*s.Servers().Found = append(s.servers(), server)
		}
	}
	for _, server := range s.servers() {
		inv.Machines = append(inv.Machines, s.Machine(server))
	}
	slices.SortStableFunc(inv.Machines, func(a, b provisioner.Machine) int { return cmp.Compare(a.Node, b.Node) })
	for _, k := range slices.Backward(s.Kinds()) {
		for _, id := range slices.Backward(k.identities()) {
			inv.Shared = append(inv.Shared, provisioner.Resource{Kind: k.traits().name, Name: id.Name, ID: id.ID, Kept: id.Kept, OfUser: id.OfUser})
		}
	}
	inv.Established = slices.ContainsFunc(s.identities(), isEstablished)
	s.Describe(&inv)
	if inv.Blocker = s.blocker(); inv.Blocker == nil {
		for _, c := range s.changes(Shared) {
			inv.Drift = append(inv.Drift, c.What)
		}
		inv.Balancing = s.changes(Balancers)
	}
	return inv, nil
}

// Prepare implements provisioner.Provider.
func (r *reconciler[S]) Prepare(ctx context.Context, orders []provisioner.Order) error {
	r.preparing.Lock()
	defer r.preparing.Unlock()
	s, err := r.unblocked(ctx, orders)
	if err != nil {
		return err
	}
	sent, err := s.apply(ctx, Shared)
	if err == nil && len(orders) > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ready = prepared[S]{s, r.ready.changes + sent}
	}
	return err
}

// Route implements provisioner.Provider.
func (r *reconciler[S]) Route(ctx context.Context, gateway netip.Addr) error {
	_, err := r.reconcile(ctx, r.begin(Scope{Gateway: gateway}), Route)
	return err
}

// reconcile reads the kinds of one stage, and applies it.
func (r *reconciler[S]) reconcile(ctx context.Context, s survey[S], stage Stage) (survey[S], error) {
	if len(s.kinds(stage)) == 0 {
		return s, nil
	}
	err := s.read(ctx, stage, stage == Members)
	if err == nil {
		_, err = s.apply(ctx, stage)
	}
	return s, err
}

// MarkEstablished implements provisioner.Provider. The mark goes on what outlives every server, or else on the servers.
func (r *reconciler[S]) MarkEstablished(ctx context.Context) error {
	r.established.Store(true)
	r.labelling.Lock()
	defer r.labelling.Unlock()
	s, err := r.survey(ctx, nil)
	if err != nil {
		return err
	}
	marked := false
	for _, k := range s.Kinds() {
		did, err := k.mark(ctx)
		if marked = marked || did; err != nil {
			return err
		}
	}
	for _, server := range s.servers() {
		if id := s.Servers().Identify(server); !marked && !id.Established {
			if err := Do(ctx, "label server "+id.Name, func(ctx context.Context) error { return s.Label(ctx, server, Established, "true") }); UnlessGone(err) != nil {
				return err
			}
		}
	}
	return nil
}

// Leftovers implements provisioner.Provider.
func (r *reconciler[S]) Leftovers(ctx context.Context, machineIDs []string) ([]provisioner.Resource, error) {
	s, err := r.survey(ctx, nil)
	if err != nil {
		return nil, err
	}
	servers := Where(s.servers(), func(server S) bool { return slices.Contains(machineIDs, s.Servers().Identify(server).ID) })
	return Fetch(ctx, "look for what stays billed", func(ctx context.Context) ([]provisioner.Resource, error) { return s.Leftovers(ctx, servers) })
}

// Destroy implements provisioner.Provider.
func (r *reconciler[S]) Destroy(ctx context.Context) error {
	s, err := r.survey(ctx, nil)
	if err != nil {
		return err
	}
	var remaining []string
	for _, id := range Where(s.Servers().identities(), func(id Identity) bool { return !id.Going }) {
		remaining = append(remaining, id.Name)
	}
	if len(remaining) > 0 {
		return fmt.Errorf("the cluster still has servers, which are billed: %s", provisioner.Choices(remaining))
	}
	return s.remove(ctx, everything)
}

// Find implements provisioner.Provider. It returns cluster ids, sorted, and needs none itself.
func (r *reconciler[S]) Find(ctx context.Context) (ids []string, err error) {
	s := r.empty.fork(func(scope *Scope) { scope.Cluster.ID = "" })
	if err := s.read(ctx, Search, true); err != nil {
		return nil, err
	}
	for _, id := range s.identities() {
		ids = append(ids, id.Owner)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Terraform implements provisioner.Provider.
func (r *reconciler[S]) Terraform(module *terraform.Module, machines []provisioner.Machine) {
	s := r.empty.fork(func(scope *Scope) { scope.Machines = machines })
	for _, k := range append(s.Kinds(), s.Servers()) {
		if write := k.traits().hcl; write != nil {
			write(module)
		}
	}
}
