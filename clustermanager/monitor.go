package clustermanager

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// Monitor looks at a cluster again and again, over the same connections. It
// takes no lock and changes nothing. It is for one goroutine, which must Close it.
type Monitor struct {
	*cluster
	// CloudEvery is how many looks share one at the cloud, while the same nodes answer.
	CloudEvery int

	looks    int
	silent   map[string]error
	serial   int
	cloudErr error
}

// Look is a cluster at one moment.
type Look struct {
	Time   time.Time
	Status Status
	State  *state.State
	Seen   plan.Observation
}

// Monitor opens a cluster.
func (m *Manager) Monitor(ctx context.Context, name string, file *spec.Cluster) (*Monitor, error) {
	c, err := m.open(ctx, name, access{file: file})
	return &Monitor{cluster: c, CloudEvery: 1}, err
}

// Close ends the connections.
func (m *Monitor) Close() { m.close() }

// Look observes the cluster.
func (m *Monitor) Look(ctx context.Context) (Look, error) {
	// Another process here may have changed what the masters cannot tell yet, such as the way to them.
	if local, err := m.Store.Load(m.name()); err == nil && local.ID != m.state().ID {
		return Look{}, errors.New("it is now another cluster of that name")
	} else if err == nil && local.Serial >= m.state().Serial {
		if err := m.live.Update(func(s *state.State) { *s = *local }); err != nil {
			return Look{}, err
		}
	}
	// A server that was off may be on again.
	off := m.seen.Off
	m.seen.Off = nil
	if err := m.observe(ctx, func() error { return nil }); err != nil {
		return Look{}, err
	}
	m.seen.Off = off
	sameNodes := maps.EqualFunc(m.silent, m.seen.Silent, func(error, error) bool { return true })
	if m.looks%m.CloudEvery == 0 || !sameNodes || m.serial != m.state().Serial {
		m.cloudErr = m.observeClouds(ctx, false)
	}
	m.looks, m.silent, m.serial = m.looks+1, m.seen.Silent, m.state().Serial
	m.dialer.Retain(func(name string) bool { return m.state().Node(name) != nil })
	m.takeNotes()
	return Look{Time: time.Now(), Status: m.status(m.cloudErr), State: m.state(), Seen: m.seen}, ctx.Err()
}

// Drift names what an apply would do: the part that Mend does, and the rest.
func (l Look) Drift() (safe, unsafe []string, err error) {
	values, err := l.State.Spec.ReadForNodes()
	if err != nil {
		return nil, nil, err
	}
	p, err := plan.Make(plan.Input{State: l.State, Values: values, Seen: l.Seen})
	safe, unsafe = p.OnlySafe()
	return safe, unsafe, err
}

// Differs reports whether a file asks for anything but the cluster's spec.
func (m *Manager) Differs(s *state.State, file spec.Cluster) bool {
	file = m.withDefaults(file)
	file.SSH = s.Spec.SSH
	// As they are stored, where an empty list and none are the same.
	wanted, _ := json.Marshal(file)
	has, _ := json.Marshal(s.Spec)
	return !bytes.Equal(wanted, has)
}

// Remember saves a state that the masters had, if the store has an older one that nobody is changing.
func (m *Manager) Remember(s *state.State) error {
	name := s.Spec.Name
	current := func() bool {
		local, err := m.Store.Load(name)
		return err != nil || local.Serial >= s.Serial || local.ID != s.ID
	}
	if current() {
		return nil
	}
	unlock, err := m.Store.Lock(name, holder(state.Connect, m.Daemon))
	if err != nil {
		return err
	}
	defer unlock()
	if current() {
		return nil
	}
	return state.NewLive(s).Keep(m.Store)
}
