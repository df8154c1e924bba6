package spec

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/hk/hk/provisioner/hetzner"
	"github.com/hk/hk/wireguard"
)

// Only the API knows which names exist.
var cloudNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,127}$`)

func (ps *Problems) hetznerPool(at keyPath, p hetzner.Pool) {
	if p.Type != "" {
		ps.check(at.key("type"), matches(cloudNamePattern, p.Type, "a server type such as cx23"))
	}
	if p.Image != "" {
		ps.check(at.key("image"), matches(cloudNamePattern, p.Image, "an image such as debian-13"))
	}
	seen := unique{}
	for i, location := range p.Locations {
		at := at.key("locations").index(i)
		ps.check(at, cmp.Or(matches(cloudNamePattern, location, "a location such as fsn1"), seen.claim(location, at)))
	}
}

func (ps *Problems) hetzner(c hetzner.Config) {
	ps.ownership("hetzner.firewall", "firewall", c.Firewall.Mode, c.Firewall.Name)
}

// ownership checks who is said to look after something that the user may bring.
func (ps *Problems) ownership(at keyPath, what, mode, name string) {
	mode = cmp.Or(mode, "managed")
	ps.check(at.key("mode"), oneOf(mode, "managed", "check", "ignore"))
	switch {
	case mode == "managed" && name != "":
		ps.addf(at.key("name"), "names your own %s, so mode must be check or ignore", what)
	case name == "" && (mode == "check" || mode == "ignore" && what == "network"):
		ps.addf(at.key("name"), "is required where mode is %s", mode)
	default:
		ps.check(at.key("name"), validLine(name))
	}
}

func (ps *Problems) privateNetwork(c Cluster) {
	const at keyPath = "hetzner.network"
	network := c.Hetzner.Network
	for i, p := range c.Pools {
		pool := keyPath("pools").index(i)
		switch {
		case p.Has(Bastion) && (len(p.Roles) > 1 || p.Hetzner == nil || p.Private() || network == nil):
			ps.addf(pool.key("roles"), "has bastion, which is the only role of a public Hetzner pool, in a cluster with %s", at)
		case p.Private() && (network == nil || c.Count(Bastion) == 0):
			ps.addf(pool.key("hetzner").key("private"), "needs %s, and a node with the bastion role as its way in and out", at)
		case p.Private() && slices.ContainsFunc(c.Pools, Pool.behindNAT):
			ps.addf(pool.key("hetzner").key("private"), "cannot be mixed with a host that is behindNAT, since neither could dial the other")
		}
	}
	if network == nil {
		return
	}
	ps.ownership(at, "network", network.Mode, network.Name)
	if most := wireguard.MTU(hetzner.NetworkMTU); c.Network.MTU > most {
		ps.addf("network.mtu", "is at most %d on a private network", most)
	}
	switch addresses, err := parseRange(cmp.Or(network.Range, hetzner.DefaultRange)); {
	case network.Name != "" && network.Range != "":
		ps.addf(at.key("range"), "is for a network that hk makes: yours has its own")
	case network.Name != "":
	case err != nil:
		ps.check(at.key("range"), err)
	case !addresses.Addr().IsPrivate() || addresses.Bits() > 24:
		ps.addf(at.key("range"), "%s is not a private range of /24 or larger", addresses)
	default:
		for _, r := range c.Network.ranges() {
			if addresses.Overlaps(r.prefix) {
				ps.addf(at.key("range"), "%s overlaps %s (%s)", addresses, r.at, r.prefix)
			}
		}
	}
}
