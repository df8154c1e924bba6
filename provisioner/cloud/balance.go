package cloud

import (
	"context"
	"slices"

	"github.com/hk/hk/provisioner"
)

// Balance implements provisioner.Provider.
func (r *reconciler[S]) Balance(ctx context.Context) ([]provisioner.Balancer, error) {
	r.balancing.Lock()
	defer r.balancing.Unlock()
	s, err := r.unblocked(ctx, nil)
	for _, stage := range []Stage{Balancers, Firewall} {
		if err == nil {
			_, err = s.apply(ctx, stage)
		}
	}
	if err != nil {
		return nil, err
	}
	var inv provisioner.Inventory
	s.Describe(&inv)
	// The user's own firewall has only now a source to let in.
	return inv.Balancers, s.blocker()
}

// Withdraw implements provisioner.Provider.
func (r *reconciler[S]) Withdraw(ctx context.Context, id string) error {
	return r.Reinstate(ctx, id, "")
}

// Reinstate implements provisioner.Provider.
func (r *reconciler[S]) Reinstate(ctx context.Context, id, pool string) error {
	server, err := r.label(ctx, id, Serving, pool)
	if err != nil {
		return UnlessGone(err)
	}
	return r.follow(ctx, server)
}

// follow brings the load balancers' members up to date after a server came or went, in a cloud
// that has no selector to do that. Callers that wait together are served by one survey.
func (r *reconciler[S]) follow(ctx context.Context, moved S) error {
	s := r.begin(Scope{})
	pool := s.Machine(moved).Pool
	if !slices.ContainsFunc(s.scope.Cluster.Balancers, func(b provisioner.BalancerOrder) bool { return slices.Contains(b.Pools, pool) }) || len(s.kinds(Members)) == 0 {
		return nil
	}
	move := r.moves.Add(1)
	r.balancing.Lock()
	defer r.balancing.Unlock()
	if move <= r.followed {
		return nil
	}
	seen := r.moves.Load()
	_, err := r.reconcile(ctx, s, Members)
	if err == nil {
		r.followed = seen
	}
	return err
}
