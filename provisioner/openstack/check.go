package openstack

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/hk/hk/provisioner"
)

// Only the API knows which names exist.
var printable = regexp.MustCompile(`^\PC{0,255}$`)

func checkName(name string, required bool) error {
	switch {
	case name == "" && required:
		return errors.New("is required: every cloud has its own names")
	case !printable.MatchString(name):
		return errors.New("must be one line of at most 255 characters")
	}
	return nil
}

// Check implements provisioner.Checker.
func (p Pool) Check(_ provisioner.Shape, report func(string, error)) {
	report("flavor", checkName(p.Flavor, true))
	report("image", checkName(p.Image, true))
	for i, zone := range p.Zones {
		if report(fmt.Sprintf("zones[%d]", i), checkName(zone, true)); slices.Index(p.Zones, zone) < i {
			report(fmt.Sprintf("zones[%d]", i), errors.New("is listed twice"))
		}
	}
	if p.policy() != softSpread && p.policy() != strictSpread {
		report("spread", errors.New("must be "+softSpread+" or "+strictSpread))
	}
	if v := p.Volume; v != nil {
		if report("volume.type", checkName(v.Type, false)); v.Size < 1 {
			report("volume.size", errors.New("must be a number of GiB, such as 40"))
		}
	}
}

// Check implements provisioner.Checker.
func (c Config) Check(shape provisioner.Shape, report func(string, error)) {
	n := c.Network
	for _, named := range [][2]string{
		{"cloud", c.Cloud}, {"region", c.Region}, {"externalNetwork", c.ExternalNetwork},
		{"network.name", n.Name}, {"network.subnet", n.Subnet}, {"network.router", n.Router},
	} {
		report(named[0], checkName(named[1], false))
	}
	for i, server := range n.Nameservers {
		if address, err := netip.ParseAddr(server); err != nil || !address.Is4() {
			report(fmt.Sprintf("network.nameservers[%d]", i), errors.New("is not an IPv4 address"))
		}
	}
	switch addresses, err := netip.ParsePrefix(n.addresses()); {
	case n.Name != "" && (n.Range != "" || n.Router != "" || len(n.Nameservers) > 0):
		report("network.name", errors.New("names your own network, and range, router and nameservers are for one that hk makes"))
	case n.Name != "", !shape.Used:
	case n.Subnet != "" || n.Direct:
		report("network.name", errors.New("is required with subnet and direct"))
	case err != nil || !addresses.Addr().Is4() || !addresses.Addr().IsPrivate() || addresses.Bits() > 24 || addresses != addresses.Masked():
		report("network.range", errors.New("is not a private IPv4 range of /24 or larger, such as "+defaultRange))
	case slices.ContainsFunc(shape.Ranges, addresses.Overlaps):
		report("network.range", fmt.Errorf("%s overlaps one of the cluster's own ranges %s", addresses, shape.Ranges))
	}
	for _, b := range shape.Balancers {
		if b.Type != "" || b.Location != "" || b.Keep {
			report("/"+string(b.Purpose)+".loadBalancer", errors.New("is at OpenStack, where it takes no type, location or keep"))
		}
	}
}
