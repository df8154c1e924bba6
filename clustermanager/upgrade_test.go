package clustermanager

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

func TestAnUpgradeGoesOneMinorForward(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.checkRefused(upgrading("1.36"), "cannot skip a minor")
		s.checkRefused(upgrading("1.33.4"), "cannot be downgraded")
		s.checkRefused(upgrading("1.34.2"), "cannot be downgraded")
		s.killAfter("master-01 applies control-plane", upgrading("1.35"))
		s.checkRefused(upgrading("1.34.3"), "has begun")
		s.checkRefused(upgrading("1.36"), "has begun")
	})
}

// The simulator's rules see to it that no new kubelet is newer than an API server.
func TestNodesChangeDuringAnUnfinishedUpgrade(t *testing.T) {
	for name, command := range map[string]func(*sim) error{
		"add-worker": adding(spec.Worker), "remove worker": removing("worker-01", ""),
		"replace dead master": func(s *sim) error { destroyed("master-02")(s); return replacing("master-02")(s) },
		"remove dead master":  func(s *sim) error { destroyed("master-03")(s); return removing("master-03", "")(s) },
	} {
		for _, after := range []string{"gets the state", "master-01 applies control-plane"} {
			t.Run(name+" after "+after, func(t *testing.T) {
				withCluster(t, sized(3, 0, 1), func(s *sim) {
					s.killAfter(after, upgrading("1.35"))
					s.must(command(s))
					s.must(applying(nil)(s))
					s.checkSettled()
				})
			})
		}
	}
}

func TestAWorkingMasterStaysDuringAnUpgrade(t *testing.T) {
	withCluster(t, sized(3, 0, 0), func(s *sim) {
		both := sized(3, 0, 0)
		both.Kubernetes.Version, both.Pools[0].Hetzner.Type = "1.35", "cx33"
		s.checkRefused(applying(both), "cannot leave during the upgrade")
		s.killAfter("master-01 applies control-plane", upgrading("1.35"))
		s.checkRefused(replacing("master-02"), "cannot leave during the upgrade")
	})
}

func TestDeadNodesAreRemovedDuringAnUnfinishedUpgrade(t *testing.T) {
	withCluster(t, sized(1, 0, 3), func(s *sim) {
		s.killAfter("master-01 applies control-plane", upgrading("1.35"))
		poweredOff("worker-01")(s)
		poweredOff("worker-02")(s)
		s.checkRefused(upgrading("1.35"), "bring it back or remove it first")
		s.must(removing("worker-01", "")(s))
		s.must(removing("worker-02", "")(s))
		s.must(upgrading("1.35")(s))
		s.checkSettled()
	})
}

func TestAFailedDownloadStopsAnUpgradeBeforeAnyDrain(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.intercept = func(m *machine, c remote.Command) error {
			if m.Node == full("worker-02") && c.Script == scripts.Download {
				return &remote.ExitError{Code: 1, Stderr: "wrong checksum"}
			}
			return nil
		}
		s.checkFails(upgrading("1.35"), full("worker-02")+": downloads")
		for _, change := range s.journal {
			if strings.HasSuffix(change, "has its Node written") || strings.Contains(change, " applies ") {
				s.t.Errorf("%s, though a node lacks its files", change)
			}
		}
		s.intercept = nil
		s.must(applying(nil)(s))
		s.checkSettled()
	})
}

func TestABudgetThatAllowsNothingStopsAnUpgrade(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.guarded = full("worker-01")
		s.checkFails(func(s *sim) error {
			return s.run(s.hk.Upgrade(s.t.Context(), shop, "1.35", Options{DrainTimeout: 5 * time.Second}))
		}, "gave up after 5s: no eviction is allowed by the disruption budget db/primary")
		for _, name := range []string{"worker-01", "worker-02"} {
			if m := s.named(full(name)); m.kubelet != "1.34.3" || s.nodes[m.Node].Spec.Unschedulable {
				s.t.Errorf("%s is cordoned, or has the kubelet %s", name, m.kubelet)
			}
		}
		if slices.Contains(s.journal, full("worker-02 has its Node written")) {
			s.t.Error("the next node had its turn")
		}
		s.guarded = ""
		s.must(applying(nil)(s))
		s.checkSettled()
	})
}
