package clustermanager

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// checkAddons also checks that exactly the nodes of a cluster with the enforcer have its guard.
func (s *sim) checkAddons(want string) {
	s.t.Helper()
	var names []string
	for key := range maps.Keys(s.releases) {
		names = append(names, path.Base(key))
	}
	if slices.Sort(names); strings.Join(names, " ") != want {
		s.t.Errorf("the addons are %q, want %q", names, want)
	}
	for _, m := range s.machines {
		if _, guarded := m.records[component.PolicyGuardName]; guarded != slices.Contains(names, catalogue.PolicyEnforcer) {
			s.t.Errorf("whether %s has the guard of NetworkPolicy: %v", m.Node, guarded)
		}
	}
	s.checkSettled()
}

const allDefaults = "kube-network-policies local-storage resource-metrics"

func withDefaults(c *spec.Cluster) {
	for _, d := range c.DefaultAddons() {
		*d.Switch = spec.On
	}
}

func TestWhatANewClusterGetsUnasked(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*spec.Cluster)
		want string
	}{
		"plain":            {func(*spec.Cluster) {}, allDefaults},
		"turned off":       {func(c *spec.Cluster) { c.Network.Policy, c.Metrics.Server = spec.Off, spec.Off }, "local-storage"},
		"cilium":           {func(c *spec.Cluster) { c.Network.CNI = "cilium" }, "cilium local-storage resource-metrics"},
		"the user's chart": {func(c *spec.Cluster) { c.Addons = spec.Addons{chart("my-metrics-server")} }, "kube-network-policies local-storage my-metrics-server"},
	} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, nil, func(s *sim) {
				s.hk.Defaults.Switches = nil
				s.must(creating(edited(sized(1, 0, 1), c.edit))(s))
				s.must(adding(spec.Worker)(s))
				s.checkAddons(c.want)
			})
		})
	}
}

func TestAnOlderClusterGetsNothingUnasked(t *testing.T) {
	withCluster(t, nil, func(s *sim) {
		change, err := s.hk.Create(s.t.Context(), *sized(1, 0, 1), engine.Options{})
		s.must(err)
		s.must(s.run(change, change.Live.Update(func(s *state.State) { s.Format, s.Defaults = state.FirstFormat, state.Defaults{} })))

		s.hk.Defaults.Switches = nil
		s.must(applying(sized(1, 0, 2))(s))
		if s.checkAddons(""); s.state().Format != state.FirstFormat {
			s.t.Error("the last release can no longer read its state")
		}
		s.must(applying(edited(sized(1, 0, 2), withDefaults))(s))
		if s.checkAddons(allDefaults); s.state().Format != state.Format {
			s.t.Error("the last release would drop the switches")
		}
	})
}

func TestADefaultAddonComesAndGoes(t *testing.T) {
	file := edited(sized(1, 0, 1), withDefaults)
	withCluster(t, file, func(s *sim) {
		s.must(uninstalling(catalogue.PolicyEnforcer)(s))
		s.checkAddons("local-storage resource-metrics")
		s.checkRefused(applying(file), "policy: off")
		s.must(installing(spec.Addon{Name: catalogue.PolicyEnforcer})(s))
		s.checkAddons(allDefaults)

		s.must(installing(spec.Addon{Name: "metrics-server"})(s))
		s.checkAddons("kube-network-policies local-storage metrics-server")
		s.checkRefused(installing(spec.Addon{Name: catalogue.ResourceMetrics}), "does the job of resource-metrics")
		s.must(uninstalling("metrics-server")(s))
		s.checkAddons(allDefaults)
	})
}

func TestAKernelThatCannotQueueIsNamed(t *testing.T) {
	withCluster(t, nil, func(s *sim) {
		off := s.hk.Defaults.Switches
		s.cannotQueue, s.hk.Defaults.Switches = true, map[string]spec.Switch{"storage.local": spec.Off, "metrics.server": spec.Off}
		s.checkFails(creating(sized(1, 0, 1)), "cannot queue packets")
		s.hk.Defaults.Switches = off
		s.must(creating(sized(1, 0, 1))(s))
		s.checkAddons("")
		s.checkRefused(applying(edited(sized(1, 0, 1), withDefaults)), full("worker-01")+": its kernel cannot queue packets")
	})
}

func TestStatusTriesThePodsNetwork(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		s.intercept = func(m *machine, c remote.Command) error {
			if m.Node == full("worker-01") && c.Vars["gateway"] != "" {
				return errors.New("its pods are cut off")
			}
			return nil
		}
		status, err := s.hk.Status(s.t.Context(), shop)
		if s.must(err); status.Healthy || !status.Nodes[0].Ready || status.Nodes[1].Problem != "its pods are cut off" {
			s.t.Errorf("got %+v", status)
		}
	})
}

func TestNodesHaveTheirPublicAddresses(t *testing.T) {
	withCluster(t, edited(sized(1, 0, 1), behindBastion), func(s *sim) {
		s.must(applying(edited(edited(sized(1, 0, 1), behindBastion), func(c *spec.Cluster) {
			c.Pools = append(c.Pools, sized(1, 0, 1).Pools[1])
			c.Pools[len(c.Pools)-1].Name = "edge"
		}))(s))
		for _, n := range s.state().Where(state.Node.HasKubelet) {
			want := fmt.Sprintf("[{InternalIP %s} {ExternalIP %s} {Hostname %s}]", n.Allocation.Address, n.Address, n.Name)
			if n.Pool != "edge" {
				want = fmt.Sprintf("[{InternalIP %s} {Hostname %s}]", n.Allocation.Address, n.Name)
			}
			if got := fmt.Sprint(s.nodes[n.Name].Status.Addresses); got != want {
				s.t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}

func TestADualStackClusterSettles(t *testing.T) {
	withCluster(t, edited(sized(1, 0, 1), func(c *spec.Cluster) { c.Network.IPv6 = true }), func(s *sim) {
		s.must(adding(spec.Worker)(s))
		if s.checkSettled(); len(s.nodes[full("worker-02")].Spec.PodCIDRs) != 2 {
			s.t.Errorf("its pod ranges are %v", s.nodes[full("worker-02")].Spec.PodCIDRs)
		}
		s.checkRefused(applying(sized(1, 0, 2)), "network.ipv6: cannot change")
	})
}

func TestAnEnforcerThatCannotStartCanBeTurnedOff(t *testing.T) {
	withCluster(t, nil, func(s *sim) {
		s.intercept = func(m *machine, c remote.Command) error {
			if _, guarded := m.records[component.PolicyGuardName]; guarded && (c.Script == scripts.Addons || c.Script == scripts.DNS) {
				return errors.New("its pods are held")
			}
			return nil
		}
		file := edited(sized(1, 0, 1), func(c *spec.Cluster) { c.Network.Policy = spec.On })
		s.checkFails(creating(file), "its pods are held")
		file.Network.Policy = spec.Off
		s.must(applying(file)(s))
		s.checkAddons("")
	})
}
