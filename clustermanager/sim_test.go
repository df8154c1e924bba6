package clustermanager

import (
	"errors"
	"hash/fnv"
	"io"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
)

func TestMain(m *testing.M) {
	http.DefaultTransport = upstream{}
	// The heap is tiny and short-lived, so the default collects all the time.
	debug.SetGCPercent(1000)
	m.Run()
}

// upstream answers every request with a checksum, so that no test reaches a network.
type upstream struct{}

func (upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(node.Sum([]byte(r.URL.String()))))}, nil
}

// sim is a world in motion, and an operator's hk that works on it.
type sim struct {
	t  testing.TB
	hk *Manager
	// operators has every hk that has been at work, the owner's first.
	operators []*Manager
	// intercept, if set, may fail a script before it has any effect.
	intercept func(*machine, remote.Command) error
	// failing is a request that the API answers with an error.
	failing string
	// staleReads is how many more reads the API answers with an error.
	staleReads int
	// lostReply, if set, is what the cloud answers once, after it has done the work.
	lostReply error
	// review, if set, is shown each plan, and may turn it down.
	review func(engine.Preview) error

	// mu guards all below. It is never held while time passes.
	mu sync.Mutex
	world
	journal []string
	// watch is called whenever the world has changed, and whenever hk turns to it.
	watch func()
	conns []net.Conn
}

// simulate runs a test in a world of its own, which begins as a copy of from.
func simulate(t *testing.T, home string, from moment, test func(*sim)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(from.time))
		s := &sim{t: t, world: from.world.clone(), watch: func() {}}
		s.hk = s.operator(owner, home)
		s.must(from.restore(s.hk))
		defer s.end()
		test(s)
	})
}

func (s *sim) end() {
	for _, conn := range s.conns {
		_ = conn.Close()
	}
	if s.t.Failed() {
		s.t.Log("what happened:\n" + strings.Join(s.journal, "\n"))
	}
}

// newHome is in memory where that can be had, since every save waits for the disk.
func newHome(t testing.TB) string {
	home, err := os.MkdirTemp("/dev/shm", "hk-test-")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	return home
}

// visit is hk turning to the world. It returns the function that ends the visit.
func (s *sim) visit() (leave func()) {
	s.mu.Lock()
	s.watch()
	return s.mu.Unlock
}

// did records a change to the world, which must leave the rules kept.
func (s *sim) did(who, what string) {
	s.journal = append(s.journal, who+" "+what)
	s.checkRules()
	s.watch()
}

// pass lets time go by in the middle of a visit.
func (s *sim) pass(d time.Duration) {
	s.mu.Unlock()
	time.Sleep(d)
	s.mu.Lock()
	s.watch()
}

const longestWork = 200 * time.Millisecond

// work takes a time that depends on who does what, so that steps which run at
// once end in the same order every time.
func (s *sim) work(who, what string) {
	hash := fnv.New32a()
	_, _ = io.WriteString(hash, who+what)
	s.pass(time.Duration(hash.Sum32() % uint32(longestWork)))
}

// await is the scripts' function of that name.
func (s *sim) await(seconds int, what string, done func() bool) error {
	for range seconds {
		if done() {
			return nil
		}
		s.pass(time.Second)
	}
	return errors.New("gave up waiting for " + what)
}

// run carries a change out, if there is one.
func (s *sim) run(change *engine.Change, err error) error {
	if err != nil {
		return err
	}
	defer change.Close()
	if s.review != nil {
		if err := s.review(change.Preview(s.t.Context())); err != nil {
			return err
		}
	}
	return change.Run(s.t.Context(), events.NewService())
}

func (s *sim) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// state returns the operator's.
func (s *sim) state() *state.State {
	s.t.Helper()
	loaded, err := s.hk.Store.Load(shop)
	s.must(err)
	return loaded
}
