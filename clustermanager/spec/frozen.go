package spec

import (
	"cmp"
	"fmt"
	"slices"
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
	changed("network.ipv6", live.Network.IPv6, next.Network.IPv6, "Kubernetes does not let a node's pod ranges change")
	changed("network.cni", live.Network.PodNetwork(), next.Network.PodNetwork(), "every pod has its address and routes from it")
	changed("kubernetes.encryption.disabled", live.Kubernetes.Encryption.Disabled, next.Kubernetes.Encryption.Disabled,
		"masters would disagree on how to read the Secrets that are stored")
	changed("kubernetes.kubeProxy.disabled", live.Kubernetes.KubeProxy.Disabled, next.Kubernetes.KubeProxy.Disabled, "every connection to a Service would break in between")

	changed("infrastructure", cmp.Or(live.Infrastructure, Managed), cmp.Or(next.Infrastructure, Managed), "resources are marked as hk's or as someone else's when they are made")
	if live.DNS != nil && next.DNS != nil {
		changed("dns.zone", live.DNS.Zone, next.DNS.Zone, "the records in the old one would stay; remove dns and apply, then add it again")
	}
	for _, name := range Providers() {
		was, pools := live.Cloud(name)
		now, _ := next.Cloud(name)
		for i, setting := range was.Fixed() {
			if len(pools) > 0 {
				changed(keyPath(name).key(setting.Key), setting.Value, now.Fixed()[i].Value, setting.Reason)
			}
		}
	}
	for _, order := range next.Balancers() {
		for _, old := range live.Balancers() {
			if old.Purpose == order.Purpose {
				const reason = "it would get another address; remove the balancer and apply, then add it again"
				at := keyPath(old.Purpose).key("loadBalancer")
				changed(at, old.Provider, order.Provider, reason)
				changed(at.key("location"), old.Location, cmp.Or(next.givenLocation(order.Purpose), old.Location), reason)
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
			changed(at.key(p.Provider()).key("private"), old.Private(), p.Private(), "a server keeps its addresses"+advice)
			changed(at.key(p.Provider()).key("ipv6Only"), old.Servers().IPv6Only, p.Servers().IPv6Only, "a server keeps its addresses"+advice)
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
