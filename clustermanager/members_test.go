package clustermanager

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

func TestWithOneMemberDownAHealthyOneStays(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		poweredOff("master-03")(s)
		s.checkRefused(removing("master-01", ""), "master-03 is down")
		s.checkRefused(replacing("master-01"), "master-03 is down")
		s.checkRefused(rolling(ops.Reboot), "master-03")
		s.checkFails(func(s *sim) error {
			return s.run(s.hk.Change(s.t.Context(), shop, ops.Roll(ops.Restart, "name="+full("master-01")), engine.Options{}))
		}, "etcd would have 1 healthy")
	})
}

func TestWithoutAQuorumNoMemberChanges(t *testing.T) {
	withCluster(t, sized(1, 3, 0), func(s *sim) {
		s.doomed = true
		destroyed("etcd-01")(s)
		destroyed("etcd-02")(s)
		s.checkRefused(applying(nil), "backup restore")
	})
}

func TestTheLastMasterStays(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.checkRefused(removing("master-01", ""), "last master")
		s.checkRefused(scaling("master", 0), "master")
	})
}

func TestRemoveNodeWithAReplacement(t *testing.T) {
	withCluster(t, sized(3, 0, 2), func(s *sim) {
		s.checkRefused(removing("master-01", "master-02"), "cannot take over")
		s.checkRefused(removing("master-01", "master-01"), "cannot take over")
		s.checkRefused(removing("master-01", "nobody"), "cannot take over")
		s.checkRefused(removing("worker-01", "worker-02"), "holds no etcd member")
		s.must(removing("master-01", "worker-02")(s))
		s.checkShape("master-02:etcd master-03:etcd worker-01 worker-02:etcd")
		s.checkSettled()
	})
}

func TestAMemberThatLostItsDataEntersAnew(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		m := s.named(full("master-01"))
		m.etcdID = 0
		m.setActive(etcdUnit, false)
		s.must(applying(nil)(s))
		s.checkSettled()
	})
}

func TestAReplacementFailsUntilItsMemberIsHealthy(t *testing.T) {
	withCluster(t, sized(1, 3, 0), func(s *sim) {
		destroyed("etcd-01")(s)
		s.intercept = func(_ *machine, c remote.Command) error {
			if slices.Contains(c.Args, "promote") {
				s.named(full("etcd-04")).setActive(etcdUnit, false)
			}
			return nil
		}
		s.checkFails(applying(nil), "etcd-04")
		if len(s.voters()) != 2 {
			s.t.Errorf("the members are %v, want the two that work as the only voters", s.members)
		}
		s.intercept = nil
		s.must(applying(nil)(s))
		s.checkSettled()
	})
}

func TestAStoppedMemberIsStartedBeforeAnyRestart(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		s.named(full("master-03")).setActive(etcdUnit, false)
		s.must(applying(withFlag(sized(3, 0, 0), "event-ttl"))(s))
		s.checkSettled()
	})
}

func TestABadFlagStopsAtTheFirstMaster(t *testing.T) {
	withCluster(t, sized(3, 0, 1), func(s *sim) {
		s.checkFails(applying(withFlag(sized(3, 0, 1), badFlag)), "master-01: control plane")
		for _, name := range []string{"master-02", "master-03"} {
			if slices.Contains(s.journal, full(name)+" fails to apply control-plane") {
				s.t.Errorf("the flag was also tried on %s", name)
			}
		}
		s.must(applying(sized(3, 0, 1))(s))
		s.checkSettled()
	})
}

func TestAFailedJoinKeepsTheMember(t *testing.T) {
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		s.intercept = func(m *machine, c remote.Command) error {
			if m.Node == full("master-02") && c.Script == scripts.Join {
				return &remote.ExitError{Code: 1, Stderr: "the kubelet did not start"}
			}
			return nil
		}
		s.checkFails(adding(spec.Master), "the kubelet did not start")
		id := s.named(full("master-02")).etcdID
		s.intercept = nil
		s.must(adding(spec.Master)(s))
		if now := s.named(full("master-02")).etcdID; id == 0 || now != id {
			s.t.Errorf("its member was %d, and is %d", id, now)
		}
		s.checkSettled()
	})
}

// A server may be lost at any stage of its way in, also with a member that hk has not recorded.
func TestANewcomerIsLost(t *testing.T) {
	for _, after := range []string{"master-04 makes a mesh key", "admits shop-master-04", "master-04 applies etcd", "promotes shop-master-04", "master-04 joins", "master-04 applies control-plane"} {
		t.Run(after, func(t *testing.T) {
			withCluster(t, sized(3, 0, 0), func(s *sim) {
				s.killAfter(after, replacing("master-01"))
				destroyed("master-04")(s)
				s.must(applying(nil)(s))
				if s.checkSettled(); len(s.machines) != 3 || len(s.members) != 3 {
					s.t.Errorf("the machines are %s, want three with etcd", s.shape())
				}
			})
		})
	}
}

func TestAnUnfinishedChangeIsTakenBack(t *testing.T) {
	for name, c := range map[string]struct {
		from, to *spec.Cluster
		after    []string
	}{
		"growth":    {sized(1, 0, 1), sized(3, 0, 1), []string{"master-02 is ordered", "admits shop-master-02", "promotes shop-master-02", "master-03 joins"}},
		"shrinking": {sized(3, 0, 1), sized(1, 0, 1), []string{"master-02 does its leave", "master-02 loses its Node", "removes the member shop-master-02", "master-02 wipes etcd"}},
		"isolation": {sized(3, 0, 0), sized(3, 3, 0), []string{"promotes shop-etcd-01", "master-01 applies control-plane", "removes the member shop-master-01", "master-01 drops etcd"}},
	} {
		for _, after := range c.after {
			t.Run(name+" after "+after, func(t *testing.T) {
				withCluster(t, c.from, func(s *sim) {
					s.killAfter(after, applying(c.to))
					s.must(applying(c.from)(s))
					s.checkSettled()
				})
			})
		}
	}
}

func TestMembersResetTheirConnectionsWithADeadOneBeforeItIsRemoved(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		dead := s.named(full("master-01")).mesh
		destroyed("master-01")(s)
		s.watch = func() {
			for _, name := range []string{"master-02", "master-03"} {
				if s.memberAt(dead) == nil && s.named(full(name)).disconnected != dead && !s.t.Failed() {
					s.t.Errorf("%s may be stuck in a write to it", name)
				}
			}
		}
		s.must(replacing("master-01")(s))
	})
}

func TestClientsArePausedWhileTheLeadIsHandedOn(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(*sim)
		// want is how many members are paused at each attempt. With the replacement, there are four.
		want []int
	}{
		"on every member":      {func(*sim) {}, []int{4}},
		"or on those that can": {func(s *sim) { s.named(full("master-02")).cannotPause = true }, []int{3}},
		"or on those in time": {func(s *sim) {
			s.intercept = func(m *machine, c remote.Command) error {
				if m.Node == full("master-02") && c.Script == scripts.Etcd && c.Args[0] == "pause" {
					s.pass(2 * time.Second)
				}
				return nil
			}
		}, []int{3}},
		"and only once": {func(s *sim) { s.failingTransfers = 2 }, []int{4, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, sized(3, 0, 0), func(s *sim) {
				c.fault(s)
				paused := func() int {
					return len(slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !m.paused }))
				}
				var got []int
				seen := len(s.journal)
				s.watch = func() {
					for ; seen < len(s.journal); seen++ {
						if strings.HasSuffix(s.journal[seen], " on the lead") {
							got = append(got, paused())
						}
					}
				}
				s.must(replacing("master-01")(s))
				if !slices.Equal(got, c.want) || paused() > 0 {
					s.t.Errorf("members paused at each attempt: %v, want %v; at the end: %d", got, c.want, paused())
				}
			})
		})
	}
}
