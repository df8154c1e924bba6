package steps

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/etcd"
)

// pauseTimeout limits the wait for a member that does not answer over SSH.
const pauseTimeout = 3 * time.Second

// stepDown hands the lead on if the step's node has it, so that no write waits for an election.
// etcd drops the writes that reach it during the transfer, so its clients are paused meanwhile.
func (t task) stepDown(ctx context.Context, m membership) error {
	if own, _ := m.of(t.n); !own.Leader || t.Facts(t.n.Name) == nil {
		return nil
	}
	voters := m.state.Where(func(n state.Node) bool {
		member, _ := m.of(n)
		return member.Healthy && !member.Learner
	})
	slices.SortStableFunc(voters, func(a, b state.Node) int { return cluster.Rank(a) - cluster.Rank(b) })
	i := slices.IndexFunc(voters, func(n state.Node) bool { return n.Name != t.n.Name })
	if i < 0 {
		return nil
	}
	successor, _ := m.of(voters[i])

	t.tryOnEach(ctx, voters, func(ctx context.Context, c etcd.Cluster, n state.Node) error {
		return c.Pause(ctx, n.Allocation.Address)
	})
	defer t.tryOnEach(ctx, voters, func(ctx context.Context, c etcd.Cluster, _ state.Node) error { return c.Resume(ctx) })
	return etcd.Cluster{Node: t.Machine(t.n)}.MoveLeader(ctx, t.n.Allocation.Address, successor.ID)
}

// tryOnEach ignores failures: without a pause a write may fail, and a pause ends by itself.
func (t task) tryOnEach(ctx context.Context, members []state.Node, do func(context.Context, etcd.Cluster, state.Node) error) {
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	var calls sync.WaitGroup
	for _, n := range members {
		if t.Facts(n.Name) != nil {
			calls.Go(func() { _ = do(ctx, etcd.Cluster{Node: t.Machine(n)}, n) })
		}
	}
	calls.Wait()
}
