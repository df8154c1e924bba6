package clustermanager

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/remote"
)

// Simulation is all that another process needs to work on a world. It is
// exported for BenchmarkCreate, which imports ui and so cannot be in this package.
type Simulation struct {
	Nodes              int
	Home, SSH, Hetzner string
}

// Simulate serves an empty world on loopback, on the real clock, for as long as create runs.
// That must leave it with a finished cluster.
func Simulate(t testing.TB, nodes int, create func(Simulation)) {
	s := &sim{t: t, world: world{}.clone(), watch: func() {}}
	s.hk = s.operator(owner, t.TempDir())
	api := httptest.NewServer(s.atHetzner(0))
	defer api.Close()
	create(Simulation{nodes, s.hk.Store.Home, s.serveSSH(), api.URL + "/v1"})

	defer s.visit()()
	s.journal = nil
	defer s.end()
	s.checkLarge(nodes)
}

// Create plans the cluster. HCLOUD_ENDPOINT must be the Simulation's Hetzner.
func (s Simulation) Create(ctx context.Context) (*engine.Change, error) {
	hk := &Manager{Store: state.Store{Home: s.Home}, Version: "1.2.0", Keys: remote.KeyOptions{Home: s.Home}, Token: givenToken}
	if err := hk.overSSH(s.SSH); err != nil {
		return nil, err
	}
	return hk.Create(ctx, *large(s.Nodes), engine.Options{})
}
