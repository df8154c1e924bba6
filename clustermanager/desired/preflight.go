package desired

import (
	"net/netip"
	"slices"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// CgroupWarning is for a node that has taken the opt-out from cgroup v2.
func CgroupWarning(n state.Node) string {
	return n.Name + " uses cgroup v1, as failCgroupV1: false allows. Kubernetes has deprecated that, and will remove it"
}

// HostWarnings returns what preflight says of a node's machine without refusing it.
func HostWarnings(n state.Node, facts *node.Facts, needs node.Needs) (warnings []string) {
	if len(facts.Applied) > 0 {
		return nil // what it has may be the cluster's own
	}
	for _, warning := range facts.Existing.Warnings(needs) {
		warnings = append(warnings, n.Name+": "+warning)
	}
	return warnings
}

// HostNeeds returns what preflight asks of a node's machine, for a minor of Kubernetes.
func HostNeeds(s *state.State, n state.Node, minor uint) node.Needs {
	ranges, settings := s.Spec.Ranges(), s.Spec.SettingsFor(n.Pool, n.ActualRoles())
	kubelet := settings.Kubelet
	return node.Needs{
		ClusterID: s.ID, KubernetesMinor: minor, MTU: s.MTU,
		CgroupV1: component.Node{KubeletSettings: kubelet}.AllowsCgroupV1(), OwnResolver: kubelet["resolvConf"] != nil,
		Master: n.IsMaster(), Etcd: n.HasEtcd(), Kubelet: n.HasKubelet(), MeshCNI: s.Spec.Network.PodNetwork() == spec.MeshCNI,
		Containerd: slices.ContainsFunc(settings.Hooks, func(h spec.Hook) bool { return h.Container != nil }), Ordered: n.Host == nil, Policy: s.FailsClosed(), IPv6: s.Spec.Network.IPv6,
		Ranges: []netip.Prefix{ranges.Mesh, ranges.Pods, ranges.Services},
	}
}
