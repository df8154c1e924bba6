package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

const (
	// LeaseTerm is how long a lease outlasts its last renewal.
	LeaseTerm    = 60 * time.Second
	leaseRenewal = 10 * time.Second
	// leaseMargin is how long before its end a lease that was not renewed counts as lost.
	leaseMargin = 5 * time.Second
)

// ErrNoMajority says that too few masters answered to tell who holds the lease.
var ErrNoMajority = errors.New("a change needs a majority of the masters")

// Lease keeps runs on other machines off the cluster. Each master holds a
// share, and a majority of them is the lease.
type Lease struct {
	c          *Cluster
	id, holder string

	// grace lengthens its term while no renewal may get through.
	grace atomic.Int64

	mu    sync.Mutex
	until time.Time
	lost  error
	stop  func()
}

// NewLease returns a lease that has not been taken yet, and names the command to others who find it held.
func (c *Cluster) NewLease(command state.Command) (*Lease, error) {
	id, err := c.leaseID()
	return &Lease{c: c, id: id, holder: Holder(command, c.Daemon)}, err
}

// leaseID is the same for every run from this home folder. Those exclude each
// other by the local lock, so one may take over from another that was killed.
func (env *Env) leaseID() (string, error) {
	path := filepath.Join(env.Store.Home, "id")
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text())
		err = atomicfile.Write(path, id, 0o600)
	}
	host, _ := os.Hostname()
	return node.Sum(fmt.Appendln(id, host, path))[:32], err
}

// Acquire gets the lease for one term, unless the cluster has changed since this run observed it.
func (l *Lease) Acquire(ctx context.Context) error {
	serial, err := l.ask(ctx, LeaseTerm)
	if serial > l.c.State().Serial {
		err = provisioner.Refusef("%w changed %s while this one was being planned: run it again", state.ErrBusy, l.c.Name())
	}
	if err != nil {
		l.giveBack(ctx)
	}
	return err
}

// Take gets the lease, and renews it until release.
func (l *Lease) Take(ctx context.Context) error {
	if err := l.Acquire(ctx); err != nil {
		return err
	}
	renewing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() {
		ticker := time.NewTicker(leaseRenewal)
		defer ticker.Stop()
		for {
			select {
			case <-renewing.Done():
				return
			case <-ticker.C:
				if l.Held() == nil {
					_, _ = l.ask(renewing, LeaseTerm+time.Duration(l.grace.Load())) // held tells once the misses matter
				}
			}
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop = func() { cancel(); renewer.Wait() }
	return nil
}

// Stretch has the lease outlast a time in which the masters cannot be reached, until undo is called.
func (l *Lease) Stretch(ctx context.Context, by time.Duration) (undo func(), err error) {
	l.grace.Store(int64(by))
	_, err = l.ask(ctx, LeaseTerm+by)
	return func() { l.grace.Store(0) }, err
}

// Taken reports whether take has succeeded.
func (l *Lease) Taken() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stop != nil
}

// Held returns an error once a lease that was taken may have lapsed. That is final.
func (l *Lease) Held() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// By the wall clock, which goes on while a laptop sleeps.
	if l.stop != nil && l.lost == nil && time.Now().Round(0).After(l.until) {
		l.lost = errors.New("this run lost its lease, since no majority of the masters renewed it, and started no further step")
	}
	return l.lost
}

// Pause ends the renewals of a lease that was taken, without giving it back.
func (l *Lease) Pause() {
	if l.Taken() {
		l.stop()
	}
}

// Release gives back a lease that was taken.
func (l *Lease) Release(ctx context.Context) {
	if l.Taken() {
		l.stop()
		l.giveBack(ctx)
	}
}

func (l *Lease) giveBack(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	_, _ = l.ask(ctx, 0) // it lapses by itself
}

// ask puts the question to every master at once, and returns the highest serial of their states.
func (l *Lease) ask(ctx context.Context, term time.Duration) (serial int, err error) {
	ctx, cancel := context.WithTimeout(ctx, leaseRenewal)
	defer cancel()
	began := time.Now().Round(0)
	voters := l.c.leaseVoters()
	answers := l.c.onMasters(func(machine node.Node) ([]byte, error) {
		return machine.Run(ctx, node.Script{Text: scripts.Lease, Vars: map[string]string{
			"id": l.id, "holder": l.holder, "seconds": strconv.Itoa(int(term.Seconds())),
		}})
	})

	shares, other := 0, ""
	for name, answer := range answers {
		switch verdict, rest, _ := strings.Cut(strings.TrimSpace(string(answer.out)), " "); verdict {
		case "held":
			other = rest
		case "ours":
			theirs, _ := strconv.Atoi(rest)
			serial = max(serial, theirs)
			if voters[name] {
				shares++
			}
		}
	}
	switch {
	case shares >= topology.Quorum(len(voters)):
		l.mu.Lock()
		defer l.mu.Unlock()
		l.until = began.Add(term - leaseMargin)
		return serial, nil
	case other != "":
		return 0, provisioner.Refusef("%w holds the lease on %s: %s. It lapses %s after that run ends", state.ErrBusy, l.c.Name(), other, LeaseTerm)
	}
	return serial, provisioner.Refusef("%w, and only %d of %d answer", ErrNoMajority, shares, len(voters))
}

// leaseVoters returns the masters of which a majority is needed. One whose
// server the cloud says is gone can hold nobody's lease.
func (c *Cluster) leaseVoters() map[string]bool {
	s := c.State()
	voters := map[string]bool{}
	for _, n := range s.Where(state.Node.IsMaster) {
		if !c.Seen.Gone[n.Name] && (n.Member() || !s.HasMaster() && !n.Leaving) {
			voters[n.Name] = true
		}
	}
	return voters
}
