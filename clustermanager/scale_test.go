package clustermanager

import (
	"runtime/debug"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// serverStart is how long Hetzner is taken to need for a server. Polling costs more the longer it is.
const serverStart = 30 * time.Second

// large is a cluster of three masters, and workers.
func large(nodes int) *spec.Cluster { return sized(3, 0, nodes-3) }

// withLarge runs a test after a create at Hetzner, by the real provider.
func withLarge(t *testing.T, nodes int, test func(*sim, *simHetzner)) {
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	simulate(t, newHome(t), moment{}, func(s *sim) {
		defer func() { s.journal = nil }() // too long to read
		cloud := s.atHetzner(serverStart)
		s.must(creating(large(nodes))(s))
		s.checkLarge(nodes)
		test(s, cloud)
	})
}

// checkLarge tests that every node is finished, and has every other as a peer.
func (s *sim) checkLarge(nodes int) {
	s.t.Helper()
	saved := s.state()
	if len(saved.Nodes) != nodes || len(s.machines) != nodes || !saved.AtRest() || s.inits != 1 {
		s.t.Fatalf("%d nodes on %d machines after %d inits, with %+v; want %d at rest", len(saved.Nodes), len(s.machines), s.inits, saved.Operation, nodes)
	}
	for _, n := range saved.Nodes {
		if s.checkNode(saved, n); n.Stage != state.Ready || !n.OwnHostKey || n.HostKeys[0].Fingerprint != s.named(n.Name).sshKey {
			s.t.Errorf("%s is %s, with the host keys %v", n.Name, n.Stage, n.HostKeys)
		}
		if s.t.Failed() {
			s.t.FailNow()
		}
	}
}

func TestCreating500ServersTakesAtMost1000Requests(t *testing.T) {
	withLarge(t, 500, func(s *sim, cloud *simHetzner) {
		sent := cloud.requests.Load()
		if s.t.Logf("500 servers that take %s to start: %d requests", serverStart, sent); sent > 1000 {
			s.t.Error("that is too many")
		}

		// None was saved at the cost of a colleague, who has only the labels to verify servers by.
		stranger, sketch := &cluster.Cluster{Env: s.hk.env()}, &state.State{Spec: spec.Cluster{Name: shop}}
		s.must(stranger.FindServers(s.t.Context(), "hetzner", sketch))
		for _, m := range s.machines {
			if n := sketch.Node(m.Node); n == nil || len(n.HostKeys) != 1 || n.HostKeys[0].Fingerprint != m.sshKey {
				s.t.Fatalf("%s has the host key %s, and a colleague finds %+v", m.Node, m.sshKey, n)
			}
		}
	})
}

func TestTheThousandthNodeCostsEachOtherOnePeer(t *testing.T) {
	const nodes = 1000 // the most that a cluster may have
	if testing.Short() {
		t.Skip("it creates 999 nodes first")
	}
	withLarge(t, nodes-1, func(s *sim, _ *simHetzner) {
		sent := map[string]int{}
		s.intercept = func(m *machine, c remote.Command) error {
			if c.Script == scripts.Peers {
				sent[m.Node] += len(c.Args)
			}
			return nil
		}
		before := s.state()
		s.must(adding(spec.Worker)(s))
		s.checkLarge(nodes)
		for _, n := range before.Nodes {
			if sent[n.Name] != 1 {
				s.t.Fatalf("%s was sent %d peers", n.Name, sent[n.Name])
			}
		}
	})
}
