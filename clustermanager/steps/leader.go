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

const (
	// pauseWait is half of a pause, so that a slow member does not let the others' run out before the transfer.
	pauseWait = 500 * time.Millisecond
	// pauseTimeout limits the wait for a member that does not answer at all.
	pauseTimeout = 5 * time.Second
)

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

	resume := func() {}
	t.pause.Do(func() { resume = t.pauseClients(ctx, voters) })
	defer resume()
	return etcd.Cluster{Node: t.Machine(t.n)}.MoveLeader(ctx, t.n.Allocation.Address, successor.ID)
}

// pauseClients ignores failures: without a pause a write may fail, and a pause ends by itself.
func (t task) pauseClients(ctx context.Context, members []state.Node) (resume func()) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pauseTimeout)
	transferred := make(chan struct{})
	var pausing, resuming sync.WaitGroup
	for _, n := range members {
		if t.Facts(n.Name) == nil {
			continue
		}
		member := etcd.Cluster{Node: t.Machine(n)}
		pausing.Add(1)
		resuming.Go(func() {
			_ = member.Pause(ctx, n.Allocation.Address)
			pausing.Done()
			<-transferred
			_ = member.Resume(ctx)
		})
	}
	paused := make(chan struct{})
	go func() { pausing.Wait(); close(paused) }()
	select {
	case <-paused:
	case <-time.After(pauseWait):
	}
	return func() { close(transferred); resuming.Wait(); cancel() }
}
