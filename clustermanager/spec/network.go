package spec

import (
	"cmp"
	"fmt"
	"net/netip"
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

// Ranges are the cluster's address ranges.
type Ranges struct{ Mesh, Pods, Services netip.Prefix }

// Ranges applies the defaults. A range that cannot be parsed comes back zero.
func (c Cluster) Ranges() Ranges {
	var parsed [3]netip.Prefix
	for i, r := range c.Network.ranges() {
		parsed[i] = r.prefix
	}
	return Ranges{Mesh: parsed[0], Pods: parsed[1], Services: parsed[2]}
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
