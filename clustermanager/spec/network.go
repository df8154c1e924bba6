package spec

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hk/hk/wireguard"
)

const (
	defaultMesh     = "10.240.0.0/16"
	defaultPods     = "10.244.0.0/14"
	defaultServices = "10.96.0.0/12"

	minMTU, maxMTU = 1200, 8920
	// nodePodBits is the size of one node's share of the pod range.
	nodePodBits = 24
)

// The pod networks that are not the catalogue's.
const (
	// MeshCNI puts pods straight on the mesh.
	MeshCNI = "mesh"
	// NoCNI leaves the pod network to the user.
	NoCNI = "none"
)

func podNetworks() []string { return []string{MeshCNI, "canal", "calico", "cilium", "flannel", NoCNI} }

// PodNetwork applies the default.
func (n Network) PodNetwork() string { return cmp.Or(n.CNI, MeshCNI) }

// Ranges are the cluster's address ranges. Those of IPv6 are zero in a cluster without it.
type Ranges struct{ Mesh, Pods, Services, Mesh6, Pods6, Services6 netip.Prefix }

// Ranges applies the defaults. A range that cannot be parsed comes back zero.
func (c Cluster) Ranges() Ranges {
	named := c.Network.ranges()
	ranges := Ranges{Mesh: named[0].prefix, Pods: named[1].prefix, Services: named[2].prefix}
	if c.Network.IPv6 {
		ranges.Mesh6, ranges.Pods6, ranges.Services6 = c.uniqueLocal("mesh", 64), c.uniqueLocal("pods", 48), c.uniqueLocal("services", 112)
	}
	return ranges
}

// uniqueLocal returns a range of RFC 4193. Its 40 bits follow from the cluster's name, so that it need not be stored.
func (c Cluster) uniqueLocal(purpose string, bits int) netip.Prefix {
	sum := sha256.Sum256([]byte(purpose + " " + c.Name))
	return netip.PrefixFrom(netip.AddrFrom16([16]byte{0xfd, sum[0], sum[1], sum[2], sum[3], sum[4]}), bits)
}

// Plan returns how nodes get their addresses.
func (r Ranges) Plan(operatorPeers []netip.Addr) wireguard.Plan {
	return wireguard.Plan{Mesh: r.Mesh, Pods: r.Pods, Mesh6: r.Mesh6, Pods6: r.Pods6, OperatorPeers: operatorPeers}
}

type namedRange struct {
	at     keyPath
	given  bool
	prefix netip.Prefix
	err    error
}

func (n Network) ranges() [3]namedRange {
	named := func(at keyPath, text, fallback string) namedRange {
		prefix, err := parseRange(cmp.Or(text, fallback))
		return namedRange{at: at, given: text != "", prefix: prefix, err: err}
	}
	return [3]namedRange{
		named("network.mesh", n.Mesh, defaultMesh),
		named("network.pods", n.Pods, defaultPods),
		named("network.services", n.Services, defaultServices),
	}
}

func parseRange(text string) (netip.Prefix, error) {
	p, err := netip.ParsePrefix(text)
	if err != nil || !p.Addr().Is4() {
		return netip.Prefix{}, fmt.Errorf("%s is not an IPv4 range such as 10.240.0.0/16", quote(text))
	}
	if p != p.Masked() {
		return netip.Prefix{}, fmt.Errorf("%s has host bits set: write %s", p, p.Masked())
	}
	for _, special := range []struct{ prefix, name string }{
		{"127.0.0.0/8", "loopback"}, {"169.254.0.0/16", "link-local"}, {"224.0.0.0/4", "multicast"},
		{"0.0.0.0/8", "reserved"}, {"255.255.255.255/32", "broadcast"},
	} {
		if p.Overlaps(netip.MustParsePrefix(special.prefix)) {
			return netip.Prefix{}, fmt.Errorf("%s overlaps the %s range %s", p, special.name, special.prefix)
		}
	}
	return p, nil
}

func (ps *Problems) network(c Cluster) {
	ranges := c.Network.ranges()
	for i, r := range ranges {
		ps.check(r.at, r.err)
		for _, earlier := range ranges[:i] {
			if !r.prefix.Overlaps(earlier.prefix) {
				continue
			}
			// Blame the one that the user wrote.
			blamed, other := r, earlier
			if !r.given {
				blamed, other = earlier, r
			}
			ps.addf(blamed.at, "%s overlaps %s (%s)", blamed.prefix, other.at, other.prefix)
		}
	}
	ps.rangeSizes(c.Ranges(), min(c.Count(), maxNodes))
	ps.check("network.cni", oneOf(c.Network.PodNetwork(), podNetworks()...))
	if mtu := c.Network.MTU; mtu != 0 && (mtu < minMTU || mtu > maxMTU) {
		ps.addf("network.mtu", "%d is not between %d and %d", mtu, minMTU, maxMTU)
	}
	ps.ipv6(c)
}

func (ps *Problems) ipv6(c Cluster) {
	if n := c.Network; n.IPv6 && n.PodNetwork() != MeshCNI && n.CNI != NoCNI {
		ps.addf("network.ipv6", "needs network.cni to be mesh or none: the catalogue's %s is set up for IPv4 alone", n.CNI)
	} else if n.IPv6 && n.MTU != 0 && n.MTU < wireguard.LeastIPv6MTU {
		ps.addf("network.mtu", "must be at least %d with network.ipv6", wireguard.LeastIPv6MTU)
	}
	for i, p := range c.Pools {
		switch at := keyPath("pools").index(i).key(p.Provider()).key("ipv6Only"); {
		case !p.Servers().IPv6Only:
		case !c.Network.IPv6:
			ps.addf(at, "needs network.ipv6")
		case p.Private() || p.Has(Bastion):
			ps.addf(at, "is for public servers other than bastions")
		case slices.ContainsFunc(c.Pools, func(other Pool) bool { return other.Provider() != "" && !c.Traits(other.Provider()).IPv6 }):
			ps.addf(at, "cannot be mixed with a cloud whose servers have only IPv4, since neither could reach the other")
		case c.IsExternal():
			ps.addf(at, "is not for external infrastructure, whose module hk writes for IPv4")
		}
	}
}

func (ps *Problems) rangeSizes(r Ranges, nodes int) {
	// The first and the last address of the mesh are not given out.
	if bits := 32 - bitsFor(nodes+2); r.Mesh.Bits() > bits {
		ps.addf("network.mesh", "%s is too small for %d nodes: use a /%d or larger", r.Mesh, nodes, bits)
	}
	if bits := nodePodBits - bitsFor(nodes); r.Pods.Bits() > bits {
		ps.addf("network.pods", "%s is too small for %d nodes with a /%d each: use a /%d or larger", r.Pods, nodes, nodePodBits, bits)
	}
	if bits := r.Services.Bits(); r.Services.IsValid() && (bits < 12 || bits > 27) {
		ps.addf("network.services", "%s must be between a /12 and a /27", r.Services)
	}
}

// bitsFor is the number of bits that tell n things apart.
func bitsFor(n int) int {
	bits := 0
	for 1<<bits < n {
		bits++
	}
	return bits
}
