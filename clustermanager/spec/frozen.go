package spec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hk/hk/provisioner/hetzner"
)

// Frozen returns Problems for the changes from live to next that cannot be made
// on a cluster that exists. Paths are those of next.
func Frozen(live, next Cluster) error {
	var ps Problems
	changed := func(at keyPath, from, to any, reason string) {
		if from != to {
			ps.addf(at, "cannot change from %v to %v: %s", from, to, reason)
		}
	}
	was, now := live.Ranges(), next.Ranges()
	changed("name", live.Name, next.Name, "nodes, certificates and cloud resources carry it")
	changed("network.mesh", was.Mesh, now.Mesh, "nodes keep their mesh addresses for life, and etcd and certificates name them")
	changed("network.pods", was.Pods, now.Pods, "Kubernetes does not let a node's pod range change")
	changed("network.services", was.Services, now.Services, "Services, cluster DNS and the API's certificate have addresses from it")
	changed("network.cni", live.Network.PodNetwork(), next.Network.PodNetwork(), "every pod has its address and routes from it")
	changed("kubernetes.encryption.disabled", live.Kubernetes.Encryption.Disabled, next.Kubernetes.Encryption.Disabled,
		"masters would disagree on how to read the Secrets that are stored")

	changed("hetzner.network", describeNetwork(live.Hetzner.Network), describeNetwork(next.Hetzner.Network), "servers join it as they are made, and the mesh's MTU comes from it")
	for _, order := range next.Balancers() {
		for _, old := range live.Balancers() {
			if old.Purpose == order.Purpose {
				changed(keyPath(old.Purpose).key("loadBalancer").key("location"), old.Location, cmp.Or(next.givenLocation(order.Purpose), old.Location),
					"it would get another address; remove the balancer and apply, then add it again")
			}
		}
	}

	poolOf := map[string]string{}
	for _, p := range live.Pools {
		for _, h := range p.Hosts {
			poolOf[h.Name], poolOf[h.machine()] = p.Name, p.Name
		}
	}
	for i, p := range next.Pools {
		at := keyPath("pools").index(i)
		if old, ok := live.Pool(p.Name); ok {
			const advice = "; add a new pool, then remove this one"
			changed(at.key("roles"), old.roleSet(), p.roleSet(), "a node is built for its roles"+advice)
			changed(at.key("hetzner").key("private"), old.Private(), p.Private(), "a server keeps its addresses"+advice)
			changed(at, cmp.Or(old.Provider(), "hosts"), cmp.Or(p.Provider(), "hosts"), "a machine stays with its provider"+advice)
		}
		for j, h := range p.Hosts {
			for _, id := range []string{h.Name, h.machine()} {
				if from, ok := poolOf[id]; ok && from != p.Name {
					ps.addf(at.key("hosts").index(j), "%s cannot move from pool %s to pool %s: a node is built for its pool; remove the host and apply, then add it again", h.Name, from, p.Name)
					break
				}
			}
		}
	}
	return ps.err()
}

func (p Pool) roleSet() string { return fmt.Sprint(slices.Sorted(slices.Values(p.Roles))) }

func describeNetwork(n *hetzner.Network) string {
	if n == nil {
		return "none"
	}
	return cmp.Or(n.Name, n.Range, hetzner.DefaultRange)
}
