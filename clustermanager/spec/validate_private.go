package spec

import (
	"slices"

	"github.com/hk/hk/wireguard"
)

// privateNetwork checks that private servers and their bastions can reach each other.
func (ps *Problems) privateNetwork(c Cluster) {
	var bastionsAt string
	for i, p := range c.Pools {
		switch at := keyPath("pools").index(i).key("roles"); {
		case !p.Has(Bastion):
		case len(p.Roles) > 1 || p.Private() || !c.Traits(p.Provider()).PrivateNetwork:
			ps.addf(at, "has bastion, which is the only role of a public cloud pool, in a cloud with a private network")
		case bastionsAt != "" && bastionsAt != p.Provider():
			ps.addf(at, "has bastion, and so has a pool at %s: all bastions must be in one cloud", bastionsAt)
		case p.Count > 0:
			bastionsAt = p.Provider()
		}
	}
	for i, p := range c.Pools {
		switch at := keyPath("pools").index(i).key(p.Provider()).key("private"); {
		case !p.Private():
		case !c.Traits(p.Provider()).PrivateNetwork || bastionsAt != p.Provider():
			ps.addf(at, "needs %s.network to be a private one, and a node there with the bastion role as its way in", p.Provider())
		case slices.ContainsFunc(c.Pools, Pool.behindNAT):
			ps.addf(at, "cannot be mixed with a host that is behindNAT, since neither could dial the other")
		}
	}
	if underlay := c.NetworkMTU(); underlay > 0 && c.Network.MTU > wireguard.MTU(underlay) {
		ps.addf("network.mtu", "is at most %d on a private network", wireguard.MTU(underlay))
	}
}
