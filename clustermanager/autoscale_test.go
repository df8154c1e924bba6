package clustermanager

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// elastic returns the file of one master, and a pool that begins with some workers and may have three machines.
func elastic(workers int, spares spec.Spares) *spec.Cluster {
	c := sized(1, 0, 1)
	c.Pools[1].Count, c.Pools[1].Autoscale, c.Pools[1].Spares = workers, &spec.Autoscale{Max: 3}, spares
	return c
}

var (
	noSpares     = spec.Spares{}
	runningSpare = spec.Spares{Count: 1, Images: []string{"nginx"}}
	stoppedSpare = spec.Spares{Count: 1, State: spec.Stopped}
)

func autoscaling(s *sim) error {
	daemon := *s.hk
	daemon.Daemon = true
	return s.run(daemon.Change(s.t.Context(), shop, ops.Autoscale(), engine.Options{}))
}

func loaded(pods int) func(*sim) { return func(s *sim) { s.load = pods } }

// idling lets the nodes that are not needed be so for long enough.
func idling(s *sim) {
	s.must(autoscaling(s))
	time.Sleep(11 * time.Minute)
}

// untilCalm is how a daemon goes on: it finishes what it began, and then decides anew.
func untilCalm(s *sim) error {
	if err := autoscaling(s); err != nil {
		return err
	}
	return autoscaling(s)
}

func scalings() []operation {
	const master = "master-01:etcd "
	limited := elastic(0, noSpares)
	limited.Autoscale.MonthlyLimit = 13
	return []operation{
		{name: "create with a stopped spare", command: creating(elastic(0, stoppedSpare)), want: master + "worker-01:spare"},
		{name: "add-worker from a spare", from: elastic(0, runningSpare), command: adding(spec.Worker), want: master + "worker-01 worker-02:spare"},
		{name: "replace from a spare", from: elastic(1, runningSpare), command: replacing("worker-01"), want: master + "worker-02 worker-03:spare"},
		{name: "upgrade a stopped spare", from: elastic(0, stoppedSpare), command: upgrading("1.35"), want: master + "worker-01:spare"},
		{name: "grow to max", from: elastic(0, noSpares), before: loaded(5), command: autoscaling, finish: untilCalm, want: master + "worker-01 worker-02 worker-03"},
		{name: "grow to the monthly limit", from: limited, before: loaded(5), command: autoscaling, finish: untilCalm, want: master + "worker-01 worker-02"},
		{name: "grow from a stopped spare", from: elastic(0, stoppedSpare), before: loaded(1), command: autoscaling, finish: untilCalm, want: master + "worker-01 worker-02:spare"},
		{name: "shrink", from: elastic(2, noSpares), before: func(s *sim) { s.load = 1; idling(s) }, command: autoscaling, finish: untilCalm, want: master + "worker-01"},
	}
}

func TestAnAutoscaledPoolsSizeIsNoDrift(t *testing.T) {
	file := elastic(1, noSpares)
	withCluster(t, file, func(s *sim) {
		for _, command := range []func(*sim) error{adding(spec.Worker), scaling("worker", 0), func(s *sim) error { s.load = 3; return autoscaling(s) }} {
			s.must(command(s))
			before := s.shape()
			s.must(applying(file)(s))
			s.checkShape(before)
		}
		s.checkRefused(adding(spec.Worker), "allows 0 to 3")
		s.must(applying(edited(elastic(1, noSpares), func(c *spec.Cluster) { c.Pools[1].Autoscale.Max = 2 }))(s))
		s.checkShape("master-01:etcd worker-01 worker-02")
		if format := s.state().Format; format != state.Format {
			s.t.Errorf("an older hk would open this state, of format %d", format)
		}
	})
}

func TestNoCommandPassesTheMonthlyLimit(t *testing.T) {
	withCluster(t, edited(elastic(0, runningSpare), func(c *spec.Cluster) { c.Autoscale.MonthlyLimit = 11 }), func(s *sim) {
		s.must(adding(spec.Worker)(s))
		s.checkShape("master-01:etcd worker-01")
		s.checkSettled()
		s.checkRefused(adding(spec.Worker), "would cost 12.00 EUR a month")
	})
}

func TestTwoDaemonsShareTheLimit(t *testing.T) {
	withCluster(t, elastic(0, noSpares), func(s *sim) {
		s.load = 5
		other := s.operator(colleague, newHome(s.t))
		other.Daemon = true
		late, err := other.Change(s.t.Context(), shop, ops.Autoscale(), engine.Options{})
		s.must(err)
		s.must(autoscaling(s))
		if err := s.run(late, nil); !Refused(err) || s.ordered != 4 {
			s.t.Errorf("the second daemon got %v, and %d servers were ordered", err, s.ordered)
		}
	})
}

func TestAFailedNodeGoesAndAnotherPoolIsTried(t *testing.T) {
	file := elastic(0, noSpares)
	file.Pools = append(file.Pools, file.Clone().Pools[1])
	file.Pools[2].Name = "other"
	withCluster(t, file, func(s *sim) {
		s.load, s.brokenPool = 1, "worker"
		s.must(autoscaling(s))
		s.checkShape("master-01:etcd other-01")
		s.checkSettled()
		s.load = 4
		s.must(autoscaling(s))
		s.checkSaid("pool worker backs off until")
		time.Sleep(5 * time.Minute)
		s.brokenPool = ""
		s.must(autoscaling(s))
		s.checkShape("master-01:etcd other-01 other-02 other-03 worker-01")
	})
}

func TestANewNodeIsNotBlamedForOneThatGoesDown(t *testing.T) {
	withCluster(t, elastic(2, noSpares), func(s *sim) {
		s.load = 3
		s.offAtFirstPing("worker-01")
		s.must(autoscaling(s))
		if m := s.named(full("worker-03")); m == nil || !m.joined() {
			s.t.Errorf("the machines are %s", s.shape())
		}
	})
}

func TestANewNodeStillNeedsItsPaths(t *testing.T) {
	for role, down := range map[spec.Role]string{spec.Worker: "master-01", spec.Master: "worker-01"} {
		t.Run(string(role), func(t *testing.T) {
			withCluster(t, sized(1, 0, 1), func(s *sim) {
				s.offAtFirstPing(down)
				s.checkFails(adding(role), "check mesh")
			})
		})
	}
}

func (s *sim) offAtFirstPing(name string) {
	s.intercept = func(_ *machine, c remote.Command) error {
		if c.Script == scripts.Ping {
			poweredOff(name)(s)
		}
		return nil
	}
}

func (s *sim) checkSaid(words string) {
	s.t.Helper()
	if !slices.ContainsFunc(s.journal, func(line string) bool { return strings.Contains(line, words) }) {
		s.t.Errorf("nothing says %q", words)
	}
}

func TestASoldOutTypeIsPassedOver(t *testing.T) {
	withCluster(t, edited(elastic(0, noSpares), func(c *spec.Cluster) { c.Pools[1].Hetzner.Types = []string{"cx23", "cx33"} }), func(s *sim) {
		s.load, s.soldOut = 3, "cx23"
		s.must(autoscaling(s))
		s.checkShape("master-01:etcd worker-01(cx33) worker-02(cx33) worker-03(cx33)")
		s.checkSettled()
	})
}

// when has something happen once the journal has a line that ends in the words.
func (s *sim) when(words string, happen func()) {
	s.watch = func() {
		if len(s.journal) > 0 && strings.HasSuffix(s.journal[len(s.journal)-1], words) {
			s.watch = func() {}
			happen()
		}
	}
}

func (s *sim) checkOrder(first, then string) {
	s.t.Helper()
	if i, j := slices.Index(s.journal, full(first)), slices.Index(s.journal, full(then)); i < 0 || j < i {
		s.t.Errorf("want %q (%d) before %q (%d)", first, i, then, j)
	}
}

func TestGrowthWaitsForNoOtherChange(t *testing.T) {
	three := func() *spec.Cluster {
		return edited(elastic(2, noSpares), func(c *spec.Cluster) { c.Pools[0].Count = 3 })
	}
	t.Run("a reboot", func(t *testing.T) {
		withCluster(t, three(), func(s *sim) {
			s.when("master-01 does its reboot", func() { s.load = 3 })
			s.must(rolling(ops.Reboot)(s))
			s.checkOrder("worker-03 is ordered", "master-02 does its reboot")
			s.checkSettled()
			for _, m := range s.machines {
				if m.boots != 1 && m.Node != full("worker-03") {
					s.t.Errorf("%s was rebooted %d times", m.Node, m.boots)
				}
			}
		})
	})
	t.Run("an upgrade", func(t *testing.T) {
		withCluster(t, three(), func(s *sim) {
			s.load = 2 // the first drain leaves a pod pending
			s.guarded = full("worker-01")
			s.when("worker-03 joins", func() { s.guarded = "" })
			s.must(upgrading("1.35")(s))
			s.checkSettled()
		})
	})
	t.Run("an upgrade that has stopped", func(t *testing.T) {
		withCluster(t, three(), func(s *sim) {
			s.killAfter("master-02 has its Node written", upgrading("1.35"))
			s.load = 3
			s.must(autoscaling(s))
			if o := s.state().Operation; o == nil || o.Kind != "upgrade" || o.Unattended || !s.named(full("worker-03")).joined() {
				s.t.Errorf("the operation is %+v, and the machines are %s", o, s.shape())
			}
			s.must(applying(nil)(s))
			s.checkSettled()
		})
	})
	t.Run("servers that are starting", func(t *testing.T) {
		withCluster(t, elastic(0, noSpares), func(s *sim) {
			s.load = 1
			s.when("worker-01 is ordered", func() { s.load = 2 })
			s.must(autoscaling(s))
			s.checkOrder("worker-02 is ordered", "worker-01 joins")
			s.checkShape("master-01:etcd worker-01 worker-02")
		})
	})
}

func TestTheAutoscalerRestartsNoControlPlane(t *testing.T) {
	withCluster(t, elastic(1, noSpares), func(s *sim) {
		s.killAfter("master-01 pulls images", upgrading("1.35"))
		s.load = 2
		s.checkRefused(autoscaling, "leaves to hk cluster apply")
	})
}

func TestARemovalIsCalledOff(t *testing.T) {
	for name, happen := range map[string]func(*sim){
		"pods come":       func(s *sim) { s.when("master-01 gets the state", func() { s.load = 2 }) },
		"a bare pod came": func(s *sim) { s.guarded = full("worker-02") },
	} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, elastic(2, noSpares), func(s *sim) {
				s.load = 1
				idling(s)
				happen(s)
				s.must(autoscaling(s))
				s.checkShape("master-01:etcd worker-01 worker-02")
				s.checkSettled()
				if s.ordered != 3 || s.state().Scaling.BackingOff(state.Subject{Pool: "worker", Node: full("worker-02")}, time.Now()) == nil {
					s.t.Errorf("%d servers were ordered, and the backoffs are %v", s.ordered, s.state().Scaling.Backoffs)
				}
			})
		})
	}
}

func TestANodeBecomesTheSpareThatItsPoolLacks(t *testing.T) {
	withCluster(t, elastic(3, spec.Spares{Count: 1}), func(s *sim) {
		s.load = 2
		idling(s)
		s.must(autoscaling(s))
		s.checkShape("master-01:etcd worker-01 worker-02 worker-03:spare")
		s.checkSettled()
		s.load = 3
		s.must(autoscaling(s))
		s.checkSettled()
		if s.ordered != 4 {
			s.t.Errorf("%d servers were ordered", s.ordered)
		}
	})
}

func TestSparesAreKeptInOrder(t *testing.T) {
	withCluster(t, elastic(1, runningSpare), func(s *sim) {
		poweredOff("worker-02")(s)
		s.must(repairs(s))
		s.checkSettled()

		for _, command := range []func(*sim) error{autoscaling, applying(nil)} {
			s.destroy(s.state().Spares("worker")[0].Name)
			s.must(command(s))
			s.checkSettled()
			if spares := s.state().Spares("worker"); len(spares) != 1 || !slices.Contains(s.named(spares[0].Name).images, "docker.io/library/nginx:latest") {
				s.t.Errorf("the spares are %v", spares)
			}
		}

		s.must(applying(elastic(1, stoppedSpare))(s))
		s.must(rolling(ops.Patch)(s))
		s.must(rolling(ops.Reboot)(s))
		s.must(adding(spec.Master)(s))
		s.must(repairs(s))
		s.checkSettled()
		if m := s.named(s.state().Spares("worker")[0].Name); fmt.Sprint(m.Running, m.patches, len(m.backends())) != "false 1 3" {
			s.t.Errorf("the spare runs: %t, with %d patches and the masters %v", m.Running, m.patches, m.backends())
		}
		s.must(applying(edited(elastic(1, noSpares), func(c *spec.Cluster) { c.Pools[0].Count = 3 }))(s))
		s.checkSettled()
	})
}

func TestAnInterruptedServerIsReplaced(t *testing.T) {
	withCluster(t, sized(1, 0, 3), func(s *sim) {
		for _, name := range []string{"worker-01", "worker-02"} {
			s.named(full(name)).Interruptible = true
			poweredOff(name)(s)
		}
		s.hk.Daemon = true
		s.must(replacing("worker-01")(s))
		s.must(replacing("worker-02")(s))
		s.checkShape("master-01:etcd worker-03 worker-04 worker-05")
	})
}

func TestAFailedNodeThatHoldsDataStays(t *testing.T) {
	withCluster(t, elastic(0, noSpares), func(s *sim) {
		s.load, s.dnsDown = 1, true
		s.when("worker-01 joins", func() { s.volumes = []corev1.PersistentVolume{localVolume(full("worker-01"))} })
		s.must(autoscaling(s))
		s.checkShape("master-01:etcd worker-01")
		s.checkSettled()
	})
}

func TestAPoolShrinksAroundIngress(t *testing.T) {
	t.Run("a name keeps a node", func(t *testing.T) {
		withCluster(t, withDNS(elastic(2, noSpares)), func(s *sim) {
			idling(s)
			s.must(autoscaling(s))
			s.checkNames("master-01", "worker-01")
			s.checkSettled()
		})
	})
	t.Run("a removal is called off when DNS fails", func(t *testing.T) {
		withCluster(t, withDNS(elastic(2, noSpares)), func(s *sim) {
			idling(s)
			s.zoneReadOnly = true
			s.must(autoscaling(s))
			s.checkShape("master-01:etcd worker-01 worker-02")
			s.checkSettled()
		})
	})
	t.Run("a load balancer has the masters", func(t *testing.T) {
		withCluster(t, edited(elastic(1, noSpares), func(c *spec.Cluster) { c.Ingress.LoadBalancer = &spec.IngressBalancer{} }), func(s *sim) {
			idling(s)
			s.must(autoscaling(s))
			s.checkShape("master-01:etcd")
			s.checkSettled()
		})
	})
}

func TestASpareThatCannotBeOrderedHoldsUpNothing(t *testing.T) {
	withCluster(t, elastic(0, spec.Spares{Count: 2}), func(s *sim) {
		s.soldOut = "cx23"
		s.must(adding(spec.Worker)(s))
		s.load = 2
		s.must(autoscaling(s))
		s.checkShape("master-01:etcd worker-01 worker-02")
		s.checkSettled()
	})
}

func TestOwnHostsAreSpares(t *testing.T) {
	file := sized(1, 0, 0)
	file.Pools = append(file.Pools, spec.Pool{Name: "own", Roles: []spec.Role{spec.Worker}, Autoscale: &spec.Autoscale{Min: 1, Max: 2}})
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		for i := range 3 {
			name := full(fmt.Sprint("own-", i+1))
			file.Pools[1].Hosts = append(file.Pools[1].Hosts, spec.Host{Name: name, Address: s.addHost(name)})
		}
		s.must(applying(file)(s))
		s.checkShape("master-01:etcd own-1 own-2:spare own-3:spare")
		s.load = 3
		s.must(autoscaling(s))
		s.checkShape("master-01:etcd own-1 own-2 own-3:spare")
		s.load = 0
		s.must(replacing("own-1")(s))
		s.must(scaling("own", 1)(s))
		s.checkShape("master-01:etcd own-2 own-3:spare")
		s.checkSettled()
	})
}
