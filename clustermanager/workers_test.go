package clustermanager

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
)

func (s *sim) checkPools(want string) {
	s.t.Helper()
	var pools []string
	for _, p := range s.state().Spec.Pools {
		pools = append(pools, fmt.Sprintf("%s=%d", p.Name, p.Size()))
	}
	if got := fmt.Sprint(pools); got != want {
		s.t.Errorf("the pools are %s, want %s", got, want)
	}
	s.checkSettled()
}

func TestWorkersOfAnotherKindGetTheirOwnPool(t *testing.T) {
	userData := filepath.Join(t.TempDir(), "user-data")
	if err := os.WriteFile(userData, []byte("#!/bin/sh\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		first := s.state().Node(full("worker-01")).Server.ID
		for _, servers := range []Servers{
			{Type: "cx23"}, {Type: "cx33"}, {Type: "cx33"}, {},
			{Type: "cx33", Locations: []string{"fsn1", "hel1"}}, {Type: "cx33", Locations: []string{"hel1", "fsn1"}},
			{CloudInit: userData},
		} {
			s.must(s.run(s.hk.AddServers(s.t.Context(), shop, servers, 0, Options{})))
		}
		s.checkPools("[master=1 worker=3 worker-cx33=2 worker-cx33-2=2 worker-cx23=1]")
		if n := s.state().Node(full("worker-01")); n == nil || n.Server.ID != first {
			s.t.Error("the first worker was replaced")
		}
		s.checkRefused(applying(sized(1, 0, 3)), "pool worker-cx33")
	})
}

func TestAHostComesAndGoesByItsAddress(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		add := func(address string) func(*sim) error {
			return func(s *sim) error { return s.run(s.hk.AddHost(s.t.Context(), shop, address, Options{})) }
		}
		remove := func(address string) func(*sim) error {
			return func(s *sim) error { return s.run(s.hk.RemoveHost(s.t.Context(), shop, address, Options{})) }
		}
		own, server := s.addHost(full("external-01")), s.state().Node(full("worker-01")).Address
		s.checkRefused(add(server), "in the cluster already")
		s.checkRefused(remove(server), "hk cluster remove-node shop shop-worker-01")
		s.checkRefused(remove(own), "no host at")

		s.killAfter("joins", add(own))
		s.must(add(own)(s))
		s.checkPools("[master=1 worker=1 external=1]")
		s.checkRefused(add(own), "as shop-external-01")
		s.must(remove(own)(s))
		s.checkPools("[master=1 worker=1]")
	})
}

func TestRemoveWorkerTakesOnlyWorkers(t *testing.T) {
	withCluster(t, sized(3, 0, 2), func(s *sim) {
		remove := func(name string) func(*sim) error {
			return func(s *sim) error { return s.run(s.hk.RemoveWorker(s.t.Context(), shop, full(name), Options{})) }
		}
		s.checkRefused(remove("master-02"), "hk cluster remove-node shop shop-master-02")
		s.checkRefused(remove("worker-09"), "no node called")
		s.must(remove("worker-01")(s))
		s.checkPools("[master=3 worker=1]")
		if s.state().Node(full("worker-01")) != nil {
			s.t.Error("another worker went")
		}
	})
}

func TestPhasesInHetznerKubesOrder(t *testing.T) {
	withCluster(t, nil, func(s *sim) {
		s.must(s.run(s.hk.Create(s.t.Context(), *sized(3, 0, 1), Options{Phase: plan.Infrastructure})))
		for _, phase := range []string{plan.Provision, plan.Network, plan.Etcd, plan.Masters, plan.Balancer, plan.Workers, plan.AddonsPhase} {
			s.must(s.run(s.hk.Apply(s.t.Context(), shop, nil, Options{Phase: phase})))
		}
		s.must(rolling(state.Restart)(s))
		s.checkSettled()
	})
}
