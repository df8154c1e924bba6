package clustermanager

import (
	"testing"

	"github.com/hk/hk/clustermanager/spec"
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
