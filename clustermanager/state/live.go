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
	current atomic.Pointer[State]

	mu      sync.Mutex
	waiting *batch

	saving  sync.Mutex
	path    string
	encoder encoder
}

// batch is the updates that came while the state was being saved.
type batch struct {
	updates []update
	done    chan struct{}
	err     error
}

type update struct {
	change func(*State)
	// whole says that it may put in what others still read, which the next must not write to.
	whole bool
}

// NewLive starts from s.
func NewLive(s *State) *Live {
	l := &Live{}
	l.current.Store(s)
	return l
}

// Get returns the state as it is now. It must not be written to.
func (l *Live) Get() *State { return l.current.Load() }

// Update changes the state, and returns once that is on disk. Updates that come
// together share one write, so change may run on another's goroutine.
func (l *Live) Update(change func(*State)) error { return l.submit(update{change, true}) }

func (l *Live) submit(u update) error {
	l.mu.Lock()
	first := l.waiting == nil
	if first {
		l.waiting = &batch{done: make(chan struct{})}
	}
	b := l.waiting
	b.updates = append(b.updates, u)
	l.mu.Unlock()

	if first {
		b.err = l.commit()
		close(b.done)
	}
	<-b.done
	return b.err
}

func (l *Live) commit() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	updates := l.waiting.updates
	l.waiting = nil
	l.mu.Unlock()

	next := l.Get()
	for i, u := range updates {
		if i == 0 || updates[i-1].whole {
			next = next.clone()
		}
		u.change(next)
	}
	l.current.Store(next)
	return l.save()
}

// UpdateNode changes one node, if it is in the list of nodes.
func (l *Live) UpdateNode(name string, change func(*Node)) error {
	return l.submit(update{change: func(s *State) {
		if n := s.Node(name); n != nil {
			change(n)
		}
	}})
}

// Keep saves the state in the store, now and at every update. The caller holds its lock.
func (l *Live) Keep(store Store) error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.path = store.path(l.Get().Spec.Name)
	return l.save()
}

func (l *Live) save() error {
	if l.path == "" {
		return nil
	}
	data, err := l.encoder.encode(l.Get())
	if err == nil {
		err = atomicfile.Write(l.path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("save the state: %w", err)
	}
	return nil
}
