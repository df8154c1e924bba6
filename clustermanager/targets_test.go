package clustermanager

import (
	"slices"
	"testing"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
)

func TestLoadBalancersAlwaysHaveATargetAndNoneThatStops(t *testing.T) {
	fronted := func(masters, workers int) *spec.Cluster { return edited(sized(masters, 0, workers), withBalancers) }
	for name, c := range map[string]struct {
		from    *spec.Cluster
		command func(*sim) error
	}{
		"a pool is renamed":      {fronted(1, 2), applying(edited(fronted(1, 2), renamingWorkers))},
		"a pool shrinks":         {fronted(1, 2), scaling("worker", 1)},
		"the last worker goes":   {fronted(1, 1), scaling("worker", 0)},
		"the first worker comes": {fronted(1, 0), adding(spec.Worker)},
		"a master is replaced":   {fronted(3, 1), replacing("master-01")},
		"nodes reboot":           {fronted(3, 2), rolling(ops.Reboot)},
	} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, c.from, func(s *sim) {
				served := map[string]bool{}
				s.watch = func() {
					for purpose := range s.balancers {
						targets := slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !s.isTarget(m, purpose) })
						serving := 0
						for _, m := range targets {
							if m.up() && s.nodes[m.Node] != nil && m.joined() {
								served[m.Node], serving = true, serving+1
							} else if served[m.Node] && !s.t.Failed() {
								s.t.Errorf("%s has stopped, and is a target for %s", m.Node, purpose)
							}
						}
						if serving == 0 && !s.t.Failed() {
							s.t.Errorf("no target for %s serves, after: %s", purpose, s.journal[len(s.journal)-1])
						}
					}
				}
				s.must(c.command(s))
				s.checkSettled()
			})
		})
	}
}

func TestANodeThatCannotBeDrainedIsATargetAgain(t *testing.T) {
	withCluster(t, edited(sized(1, 0, 2), withBalancers), func(s *sim) {
		s.guarded = full("worker-01")
		s.checkFails(removing("worker-01", ""), "disruption budget db/primary")
		if !slices.Contains(s.journal, s.guarded+" is withdrawn") || s.named(s.guarded).Withdrawn {
			s.t.Errorf("it was not withdrawn and reinstated: %v", s.journal)
		}
	})
}

func TestARemovalThatIsCalledOffLeavesATarget(t *testing.T) {
	file := edited(sized(1, 0, 2), withBalancers)
	withCluster(t, file, func(s *sim) {
		s.killAfter("worker-02 is withdrawn", scaling("worker", 1))
		s.must(s.run(s.hk.Apply(s.t.Context(), shop, file, engine.Options{Overwrite: true})))
		if s.checkShape("master-01:etcd worker-01 worker-02"); s.named(full("worker-02")).Withdrawn {
			s.t.Error("it is still withdrawn")
		}
		s.checkSettled()
	})
}

func TestTheLastTargetThatWorksIsNotWithdrawn(t *testing.T) {
	withCluster(t, edited(sized(1, 0, 2), withBalancers), func(s *sim) {
		poweredOff("worker-02")(s)
		s.must(s.run(s.hk.Change(s.t.Context(), shop, ops.Roll(ops.Reboot, "name="+full("worker-01")), engine.Options{})))
		if slices.Contains(s.journal, full("worker-01")+" is withdrawn") {
			s.t.Error("the ingress balancer was left without a target")
		}
	})
}
