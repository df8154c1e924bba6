package state

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hk/hk/clustermanager/atomicfile"
)

// Live is a State that many steps read and change at once. Changes stay in
// memory until Keep is called, so that planning leaves no trace.
type Live struct {
	current  atomic.Pointer[State]
	changing sync.Mutex

	saving sync.Mutex
	path   string
	saved  *State
}

// NewLive starts from s.
func NewLive(s *State) *Live {
	l := &Live{}
	l.current.Store(s)
	return l
}

// Get returns the state as it is now. It must not be written to.
func (l *Live) Get() *State { return l.current.Load() }

// Update changes the state, and returns once that is on disk. Updates that
// come together share one write.
func (l *Live) Update(change func(*State)) error {
	l.changing.Lock()
	next := l.Get().clone()
	change(next)
	l.current.Store(next)
	l.changing.Unlock()
	return l.save()
}

// UpdateNode changes one node, if it is in the roster.
func (l *Live) UpdateNode(name string, change func(*Node)) error {
	return l.Update(func(s *State) {
		if n := s.Node(name); n != nil {
			change(n)
		}
	})
}

// Keep saves the state in the store, now and at every update. The caller holds its lock.
func (l *Live) Keep(store Store) error {
	l.saving.Lock()
	l.path = store.path(l.Get().Spec.Name)
	l.saving.Unlock()
	return l.save()
}

func (l *Live) save() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	latest := l.Get()
	if l.path == "" || latest == l.saved {
		return nil
	}
	data, err := latest.Encode()
	if err == nil {
		err = atomicfile.Write(l.path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("save the state: %w", err)
	}
	l.saved = latest
	return nil
}
