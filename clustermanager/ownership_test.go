package clustermanager

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

func TestOtherPeoplesServersAreLeftAlone(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		theirs := machine{Machine: provisioner.Machine{ID: "900", Node: full("worker-02"), Running: true}}.clone()
		s.machines = append(s.machines, theirs)
		s.checkFails(adding(spec.Worker), "name is taken")
		s.must(deleting(s))
		if !slices.Equal(s.machines, []*machine{theirs}) || len(theirs.files) > 0 {
			s.t.Errorf("%d machines are left, want only theirs, untouched", len(s.machines))
		}
	})
}

func TestATokenForAnotherProjectIsRefused(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.world = world{}.clone()
		for _, command := range []func(*sim) error{applying(nil), adding(spec.Worker), removing("worker-01", ""), deleting} {
			s.checkRefused(command, "token is probably for another")
		}
	})
}

func TestDeleteKeepsWhatItCouldNotRemove(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.held = true
		s.checkFails(deleting, "the firewall is in use")
		if left := s.state().Leftovers; len(s.machines) > 0 || len(left) != 1 || left[0].Kind != "firewall" {
			s.t.Errorf("%d machines are left, and the state has %v", len(s.machines), left)
		}
		s.checkRefused(applying(nil), "half deleted")

		right := s.world
		s.world = world{}.clone()
		s.checkRefused(deleting, "token is probably for another")
		s.world = right
		s.held = false
		s.must(deleting(s))
		operation{}.check(s)
	})
}

func TestASecondRunNamesTheFirst(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		first, err := s.hk.Change(s.t.Context(), shop, ops.Scale("worker", 2), engine.Options{})
		s.must(err)
		for _, second := range []func(*sim) error{adding(spec.Worker), applying(nil), deleting} {
			s.checkRefused(second, "hk cluster scale, by "+cluster.Login())
		}
		s.must(s.run(first, nil))
		s.checkSettled()
	})
}

func TestALostLeaseStartsNoFurtherStep(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		// The renewals fail from the moment of the order, and the server takes longer to boot than the lease lasts.
		s.intercept = func(_ *machine, c remote.Command) error {
			if worker := s.named(full("worker-01")); worker != nil && c.Script == scripts.Lease {
				if worker.boots == 0 {
					worker.boots, worker.upAt = 1, time.Now().Add(2*cluster.LeaseTerm)
				}
				return errNoAnswer
			}
			return nil
		}
		s.checkFails(adding(spec.Worker), "lost its lease")
		if last := s.journal[len(s.journal)-1]; last != full("worker-01 is claimed") {
			s.t.Errorf("the last change was %q, want the end of the step that was running", last)
		}
		s.intercept = nil
		s.must(adding(spec.Worker)(s))
		s.checkSettled()
	})
}

func TestTheLeaseKeepsAColleagueOut(t *testing.T) {
	withCluster(t, sized(3, 0, 1), func(s *sim) {
		s.killAfter("worker-02 is ordered", adding(spec.Worker))
		for _, master := range s.machines[:len(s.machines)-1] {
			master.lease.until = time.Now().Add(cluster.LeaseTerm)
		}
		mine := s.hk
		s.hk = s.operator(colleague, newHome(s.t))
		s.checkRefused(applying(nil), "another run holds the lease")
		time.Sleep(cluster.LeaseTerm)
		s.must(applying(nil)(s))

		// The colleague's lease was given back, and the masters' state outranks the one here.
		s.hk = mine
		s.must(adding(spec.Worker)(s))
		s.checkShape("master-01:etcd master-02:etcd master-03:etcd worker-01 worker-02 worker-03")
		s.checkSettled()
	})
}

func TestWithoutAMajorityOnlyDeleteGoesOn(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		poweredOff("master-01")(s)
		poweredOff("master-02")(s)
		s.checkRefused(adding(spec.Worker), "majority")
		s.must(deleting(s))
		s.checkShape("")
	})
}

func TestAFileDoesNotUndoACommand(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.must(adding(spec.Worker)(s))
		s.checkRefused(applying(sized(1, 0, 1)), "+   count: 2")
		s.checkRefused(func(s *sim) error {
			return s.run(s.hk.Apply(s.t.Context(), shop, sized(1, 0, 1), engine.Options{Overwrite: true}))
		}, "--allow-destroy")
		s.must(applying(sized(1, 0, 2))(s))
		s.must(applying(sized(1, 0, 1))(s))
		s.checkShape("master-01:etcd worker-01")
	})
}

func TestAnOlderHKRefuses(t *testing.T) {
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		s.hk.Version = "1.1.9"
		s.checkRefused(adding(spec.Worker), "--allow-older-hk")
		s.must(s.run(s.hk.Change(s.t.Context(), shop, ops.Add(spec.Worker, "", 1), engine.Options{OlderHK: true})))
		if shape := s.shape(); !strings.Contains(shape, "worker-01") {
			s.t.Errorf("the machines are %s, want a worker too", shape)
		}
	})
}
