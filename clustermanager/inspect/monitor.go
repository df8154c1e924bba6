package inspect

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/hk/hk/clustermanager/autoscale"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// Monitor looks at a cluster again and again, over the same connections. It
// takes no lock, and changes nothing but what its caller has it announce. It is for one goroutine, which must Close it.
type Monitor struct {
	c *cluster.Cluster
	// CloudEvery is how many observations share one at the cloud, while the same nodes answer.
	CloudEvery int

	count    int
	silent   map[string]error
	serial   int
	cloudErr error
}

// Snapshot is a cluster at one moment.
type Snapshot struct {
	Time   time.Time
	Status Status
	State  *state.State
	Seen   cluster.Observation
}

// NewMonitor opens a cluster.
func NewMonitor(ctx context.Context, env *cluster.Env, name string, file *spec.Cluster) (*Monitor, error) {
	c, err := env.Open(ctx, name, cluster.OpenOptions{File: file})
	return &Monitor{c: c, CloudEvery: 1}, err
}

// Close ends the connections.
func (m *Monitor) Close() { m.c.Close() }

// Observe takes a snapshot of the cluster.
func (m *Monitor) Observe(ctx context.Context) (Snapshot, error) {
	// Another process here may have changed what the masters cannot tell yet, such as the way to them.
	if local, err := m.c.Store.Load(m.c.Name()); err == nil && local.ID != m.c.State().ID {
		return Snapshot{}, errors.New("it is now another cluster of that name")
	} else if err == nil && local.Serial >= m.c.State().Serial {
		if err := m.c.Live.Update(func(s *state.State) { *s = *local }); err != nil {
			return Snapshot{}, err
		}
	}
	// A server that was off may be on again.
	off := m.c.Seen.Off
	m.c.Seen.Off = nil
	if err := m.c.Observe(ctx, func() error { return nil }); err != nil {
		return Snapshot{}, err
	}
	m.c.Seen.Off = off
	sameNodes := maps.EqualFunc(m.silent, m.c.Seen.Silent, func(error, error) bool { return true })
	if m.count%m.CloudEvery == 0 || !sameNodes || m.serial != m.c.State().Serial {
		m.cloudErr = m.c.ObserveClouds(ctx)
	}
	m.count, m.silent, m.serial = m.count+1, m.c.Seen.Silent, m.c.State().Serial
	m.c.Dialer.Retain(func(name string) bool { return m.c.State().Node(name) != nil })
	m.c.TakeNotes()
	return Snapshot{Time: time.Now(), Status: summariseStatus(m.c, m.cloudErr), State: m.c.State(), Seen: m.c.Seen}, ctx.Err()
}

// Decide says what the autoscaler would do, by the last observation and the pods as they are now.
func (m *Monitor) Decide(ctx context.Context, announce bool) (autoscale.Decision, error) {
	scaling, err := m.c.Decide(ctx)
	if err == nil && announce {
		err = m.c.Announce(ctx, scaling)
	}
	return scaling.Decision, err
}

// AwaitDemand returns once new pods need a pool to grow, or ctx ends.
func (m *Monitor) AwaitDemand(ctx context.Context, announce bool) (autoscale.Decision, error) {
	scaling, err := m.c.AwaitDemand(ctx, false, announce)
	return scaling.Decision, err
}

// Drift names what an apply would do: the part that Reconcile does, and the rest.
func (l Snapshot) Drift() (safe, unsafe []string, err error) {
	values, err := l.State.Spec.ReadForNodes()
	if err != nil {
		return nil, nil, err
	}
	p, err := plan.Make(plan.Input{State: l.State, Values: values, Seen: l.Seen})
	safe, unsafe = p.OnlySafe()
	return safe, unsafe, err
}
