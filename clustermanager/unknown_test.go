package clustermanager

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// sshDown makes a node that works unreachable for hk.
func sshDown(name string) func(*sim) {
	return func(s *sim) {
		s.intercept = func(m *machine, _ remote.Command) error {
			if m.Node == full(name) {
				return errNoAnswer
			}
			return nil
		}
	}
}

func apiDown(s *sim) {
	s.outage = true
	s.named(full("master-01")).setActive(kubeletUnit, false)
}

func TestNoNodeIsRemovedWhileItsVolumesCannotBeSeen(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		apiDown(s)
		for _, command := range []func(*sim) error{removing("worker-01", ""), replacing("worker-01"), scaling("worker", 1), applying(sized(1, 0, 1))} {
			s.checkRefused(command, "cannot see whether there are local volumes")
		}
	})
}

func TestARemovalThatWasBegunLooksAtVolumesAgain(t *testing.T) {
	for name, befall := range map[string]func(*sim){"with the API": func(*sim) {}, "after the API's repair": apiDown} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, sized(1, 0, 2), func(s *sim) {
				s.killAfter("master-01 gets the state", removing("worker-01", ""))
				s.volumes = append(s.volumes, localVolume(full("worker-01")))
				befall(s)
				if err := applying(nil)(s); err == nil || !strings.Contains(err.Error(), "db/data on shop-worker-01, which needs --delete-data") {
					s.t.Errorf("got %v", err)
				}
				s.checkShape("master-01:etcd worker-01 worker-02")
				s.must(s.run(s.hk.Apply(s.t.Context(), shop, nil, engine.Options{DeleteData: true})))
				s.checkShape("master-01:etcd worker-02")
				s.checkSettled()
			})
		})
	}
}

func TestARemovalWaitsOutAnElection(t *testing.T) {
	withCluster(t, sized(3, 0, 2), func(s *sim) {
		s.outage = true
		for _, m := range s.machines {
			m.apiUpAt = time.Now().Add(engine.ElectionTime / 2)
		}
		s.must(removing("worker-01", "")(s))
		s.checkSettled()
	})
}

func TestANodeWithoutSSHIsDrainedWithinItsBudget(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.guarded = full("worker-01")
		sshDown("worker-01")(s)
		s.checkFails(removing("worker-01", ""), "disruption budget db/primary")
		s.checkShape("master-01:etcd worker-01 worker-02")
	})
}

func TestTheDrainOfASilentNodeEndsWhenKubernetesMissesItToo(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.guarded = full("worker-01")
		sshDown("worker-01")(s)
		dies := time.Now().Add(time.Minute)
		s.watch = func() {
			if m := s.named(full("worker-01")); m != nil && reached(dies) {
				m.setActive(kubeletUnit, false)
			}
		}
		s.must(removing("worker-01", "")(s))
		s.checkShape("master-01:etcd worker-02")
	})
}

func TestAFailedHealthProbeDoesNotOpenTheQuorumGate(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		s.named(full("master-03")).setActive(etcdUnit, false)
		s.named(full("master-01")).healthBlocked = true
		s.checkFails(func(s *sim) error {
			return s.run(s.hk.Change(s.t.Context(), shop, ops.Roll(ops.Reboot, "name="+full("master-01")), engine.Options{}))
		}, "etcd would have 1 healthy")
	})
}

func TestAFailedProbeAndAFailedEtcdctlDoNotOpenTheQuorumGate(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		s.named(full("master-03")).setActive(etcdUnit, false)
		s.named(full("master-01")).healthBlocked = true
		s.intercept = func(_ *machine, c remote.Command) error {
			if c.Script == scripts.Etcd {
				return &remote.ExitError{}
			}
			return nil
		}
		s.checkFails(func(s *sim) error {
			return s.run(s.hk.Change(s.t.Context(), shop, ops.Roll(ops.Reboot, "name="+full("master-01")), engine.Options{}))
		}, "the others to carry the cluster")
	})
}

func isProbe(c remote.Command) bool {
	return slices.Contains([]string{scripts.Facts, scripts.Healthy, scripts.Read}, c.Script) ||
		c.Script == scripts.Etcd && (c.Args[0] == "endpoint" || slices.Contains(c.Args, "list"))
}

// TestAnyOneProbeMayFail lets one read of each operation fail, at seeded places. The
// model's rules must hold throughout, and the operation must then be possible to finish.
func TestAnyOneProbeMayFail(t *testing.T) {
	for seed, op := range operations() {
		t.Run(op.name, func(t *testing.T) {
			t.Parallel()
			home, start := newHome(t), created(t, op.from)
			// failing runs the operation, of whose reads the one with that number fails.
			failing := func(number int) (count int) {
				simulate(t, home, start, func(s *sim) {
					if op.before != nil {
						op.before(s)
					}
					s.intercept = func(_ *machine, c remote.Command) error {
						if !isProbe(c) {
							return nil
						} else if count++; count != number {
							return nil
						}
						s.journal = append(s.journal, "a probe times out")
						s.pass(cluster.ProbeTimeout)
						return errNoAnswer
					}
					err := op.command(s)
					if s.intercept = nil; err != nil {
						s.must(op.command(s))
					}
					if op.want != "" {
						s.must(applying(nil)(s)) // for a node that was left out
						s.checkSettled()
					} else {
						op.check(s)
					}
				})
				return count
			}
			numbers := rand.New(rand.NewPCG(uint64(seed), 0)).Perm(failing(0))
			if !everyWay() {
				numbers = numbers[:min(len(numbers), 2)]
			}
			for _, number := range numbers {
				failing(number + 1)
			}
		})
	}
}

func TestANodeWithoutItsNodeObjectStillHasItsVolumes(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.volumes = append(s.volumes, localVolume(full("worker-01")))
		delete(s.nodes, full("worker-01"))
		s.checkRefused(removing("worker-01", ""), "db/data on shop-worker-01, which needs --delete-data")
	})
}

func TestNoAddonIsRemovedWhileItsClaimsCannotBeSeen(t *testing.T) {
	withCluster(t, edited(sized(1, 0, 0), func(c *spec.Cluster) { c.Addons = spec.Addons{{Name: "metrics-server"}} }), func(s *sim) {
		s.failing = "GET /api/v1/persistentvolumeclaims"
		if s.must(applying(sized(1, 0, 0))(s)); len(s.releases) == 0 {
			s.t.Error("the addon was removed")
		}
		s.failing = ""
		s.must(applying(nil)(s))
		s.checkSettled()
	})
}

func TestAReadThatTheAPIServerFailsIsRepeated(t *testing.T) {
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		for reads, passes := range map[int]bool{3: true, 100: false} {
			s.staleReads = reads
			status, err := s.hk.Status(s.t.Context(), shop)
			explained := strings.Contains(strings.Join(status.Warnings, "\n"), "the Kubernetes API could not be read")
			if s.must(err); status.Healthy != passes || explained == passes {
				s.t.Errorf("with %d reads that fail, got %+v", reads, status)
			}
		}
	})
}

func TestADeadNodeThatComesBackIsDrained(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.guarded = full("worker-01")
		poweredOff("worker-01")(s)
		s.watch = func() {
			if m := s.named(full("worker-01")); m != nil && s.named(full("worker-03")) != nil {
				m.Running = true
			}
		}
		s.checkFails(replacing("worker-01"), "disruption budget db/primary")
	})
}

func TestApplyTakesNoUpgradePastASilentNode(t *testing.T) {
	withCluster(t, sized(1, 0, 3), func(s *sim) {
		s.killAfter("master-01 applies control-plane", upgrading("1.35"))
		poweredOff("worker-01")(s)
		poweredOff("worker-02")(s)
		s.killAfter("worker-01 loses its Node", removing("worker-01", ""))
		s.checkRefused(applying(nil), "shop-worker-02 is to take its turn and does not answer")
	})
}
