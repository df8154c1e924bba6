package clustermanager

import (
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
)

func (s *sim) needsConsent(file *spec.Cluster) bool {
	change, err := s.hk.Apply(s.t.Context(), shop, file, engine.Options{DryRun: true})
	s.must(err)
	defer change.Close()
	return change.Interrupts()
}

func TestARemovalInALaterRoundNeedsConsent(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		more := sized(1, 0, 2)
		if s.needsConsent(more) {
			s.t.Error("an addition needs consent")
		}
		if more.Pools[1].Hetzner.Type = "cx33"; !s.needsConsent(more) {
			s.t.Error("a new type needs none")
		}
	})
}

func TestTakingAccessAwayNeedsConsent(t *testing.T) {
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		s.admins["hk:"+cluster.Login()] = true
		if !s.needsConsent(staffed(sized(1, 0, 0), owner)) {
			s.t.Error("the first operators take the rights of a kubeconfig unasked")
		}
		s.must(applying(staffed(sized(1, 0, 0), owner, formerOperator))(s))
		if s.needsConsent(staffed(sized(1, 0, 0), owner, formerOperator, colleague)) || !s.needsConsent(staffed(sized(1, 0, 0), owner)) {
			s.t.Error("want consent for the key that goes, and none for the key that comes")
		}
	})
}

func TestALaterRoundRestartsNothingThatThePreviewDidNotName(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.watch = func() {
			if m := s.named(full("master-01")); s.named(full("worker-03")) != nil {
				m.write("/etc/hk/kubelet/50-hk.conf", "edited meanwhile", 0o644)
			}
		}
		bigger := sized(1, 0, 2)
		bigger.Pools[1].Hetzner.Type = "cx33"
		s.checkFails(applying(bigger), "the plan did not show, so that you can review it: shop-master-01: kubelet would restart the kubelet")
		if strings.Contains(strings.Join(s.journal, "\n"), "master-01 applies kubelet") {
			s.t.Error("the kubelet was restarted")
		}
		s.watch = func() {}
		s.must(applying(nil)(s))
		s.checkSettled()
	})
}

func TestEachVolumeThatALaterRoundDestroysNeedsConsent(t *testing.T) {
	bigger := edited(sized(1, 0, 2), func(c *spec.Cluster) { c.Pools[1].Hetzner.Type = "cx33" })
	options := engine.Options{AllowDestroy: true, DeleteData: true}
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		change, err := s.hk.Apply(s.t.Context(), shop, bigger, options)
		s.volumes = append(s.volumes, localVolume(full("worker-02")))
		s.checkFails(func(s *sim) error { return s.run(change, err) }, "would destroy the data of the local volume db/data")
		s.checkSays(s.planned(bigger).Outline(), "destroy the data of the local volume db/data")
	})
}

func TestAPreviewNamesTheVolumesOfLaterRounds(t *testing.T) {
	bigger := edited(sized(1, 0, 2), func(c *spec.Cluster) { c.Pools[1].Hetzner.Type = "cx33" })
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.volumes = append(s.volumes, localVolume(full("worker-02")))
		s.checkSays(s.planned(bigger).Outline(), "shop-worker-02: replace: destroy the data of the local volume db/data")
		s.must(s.run(s.hk.Apply(s.t.Context(), shop, bigger, engine.Options{AllowDestroy: true, DeleteData: true})))
	})
}

func TestConsentToRestartControlPlanesCoversNothingElse(t *testing.T) {
	withCluster(t, sized(3, 0, 1), func(s *sim) {
		s.watch = func() {
			if s.named(full("master-04")) != nil {
				s.named(full("worker-01")).write("/etc/hk/kubelet/50-hk.conf", "edited meanwhile", 0o644)
			}
		}
		s.checkFails(applying(edited(sized(3, 0, 1), func(c *spec.Cluster) { c.Pools[0].Hetzner.Type = "cx33" })), "shop-worker-01: kubelet would restart the kubelet")
	})
}
