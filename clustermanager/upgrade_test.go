package clustermanager

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

func TestAnUpgradeGoesOnlyForward(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.checkRefused(upgrading("1.33.4"), "cannot be downgraded")
		s.checkRefused(upgrading("1.34.2"), "cannot be downgraded")
		s.killAfter("master-01 applies control-plane", upgrading("1.35"))
		s.checkRefused(upgrading("1.34.3"), "has begun: finish it first, with hk cluster apply shop")
		s.checkRefused(upgrading("1.36"), "has begun")
	})
}

// upgradePlan returns the notes and the warnings of an upgrade's plan.
func (s *sim) upgradePlan(version string) string {
	s.t.Helper()
	change, err := s.hk.Change(s.t.Context(), shop, ops.Upgrade(version), engine.Options{DryRun: true})
	s.must(err)
	defer change.Close()
	preview := change.Preview(s.t.Context())
	return strings.Join(slices.Concat(preview.Notes, preview.Warnings), "\n")
}

func newestPatch(minor string) string {
	v, _ := release.Resolve(release.Versions{Kubernetes: minor}, false)
	return v.Kubernetes
}

func (s *sim) checkRuns(version string) {
	s.t.Helper()
	s.checkSettled()
	for _, m := range s.machines {
		if m.kubelet != version {
			s.t.Errorf("%s has the kubelet %s, want %s", m.Node, m.kubelet, version)
		}
	}
}

func TestAnUpgradeTakesEachMinorInTurn(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		path := []string{"1.34.3", newestPatch("1.35"), newestPatch("1.36"), newestPatch("1.37")}
		if got, want := s.upgradePlan("1.37"), fmt.Sprintf("from 1.34.3 to %s", strings.Join(path[1:], ", then to ")); !strings.Contains(got, want) {
			s.t.Errorf("the plan says %q, want %q", got, want)
		}
		var kubelets []string
		s.watch = func() { kubelets = slices.Compact(append(kubelets, s.named(full("worker-01")).kubelet)) }
		s.must(upgrading("1.37")(s))
		if kubelets = slices.DeleteFunc(kubelets, func(v string) bool { return v == "" }); !slices.Equal(slices.Compact(kubelets), path) {
			s.t.Errorf("the worker ran %v, want %v", kubelets, path)
		}
		s.checkRuns(path[3])
	})
}

func TestAnUpgradeOverTwoMinorsIsResumed(t *testing.T) {
	for name, resume := range map[string]func(*sim) error{"again": upgrading("1.36"), "without a version": upgrading(""), "apply": applying(nil)} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, sized(1, 0, 1), func(s *sim) {
				s.killAfter("master-01 applies control-plane", upgrading("1.36"))
				s.must(resume(s))
				s.checkRuns(newestPatch("1.36"))
			})
		})
	}
}

func TestAnUpgradeWithoutAVersionTakesTheNextStep(t *testing.T) {
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		for _, minor := range []string{"1.35", "1.36", "1.37", "1.37"} {
			s.must(upgrading("")(s))
			s.checkRuns(newestPatch(minor))
		}
	})
}

func TestAStepToTheNewestPatchLeavesAFileWithTheMinorRight(t *testing.T) {
	withCluster(t, nil, func(s *sim) {
		file := edited(sized(1, 0, 0), func(c *spec.Cluster) { c.Kubernetes.Version = "1.37.0" })
		s.must(creating(file)(s))
		file.Kubernetes.Version = "1.37"
		s.must(applying(file)(s))
		s.must(upgrading("")(s))
		s.checkRuns(newestPatch("1.37"))
		s.must(applying(file)(s))
	})
}

func TestAnUpgradeOverSeveralMinorsCanEndAtTheOneThatHasBegun(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.killAfter("master-01 applies control-plane", upgrading("1.37"))
		s.checkRefused(upgrading("1.36"), "hk cluster upgrade shop --kubernetes-version "+newestPatch("1.35"))
		s.must(upgrading(newestPatch("1.35"))(s))
		s.checkRuns(newestPatch("1.35"))
	})
}

func TestAnUpgradeOnCgroupV1NeedsTheOptOut(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.cgroupV1 = true
		s.checkRefused(upgrading("1.35"), full("worker-01")+": it uses cgroup v1")
		s.must(applying(edited(sized(1, 0, 1), func(c *spec.Cluster) {
			c.Nodes.Kubelet = map[string]json.RawMessage{"failCgroupV1": json.RawMessage("false")}
		}))(s))
		if got := s.upgradePlan("1.35"); !strings.Contains(got, full("worker-01")+" uses cgroup v1") {
			s.t.Errorf("the plan does not warn: %q", got)
		}
		s.must(upgrading("1.35")(s))
	})
}

func TestComponentsThatAreTooOldAreRefused(t *testing.T) {
	withCluster(t, nil, func(s *sim) {
		file := edited(sized(1, 0, 0), func(c *spec.Cluster) { c.Kubernetes.Version, c.Components.Containerd = "1.36", "2.1.5" })
		s.checkRefused(creating(file), "set components.containerd to 2.2.0")
		file.Kubernetes.Version = "1.34.3"
		s.must(creating(file)(s))
		s.checkRefused(upgrading("1.36"), "set components.containerd to 2.2.0")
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
			return s.run(s.hk.Change(s.t.Context(), shop, ops.Upgrade("1.35"), engine.Options{DrainTimeout: 5 * time.Second}))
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
