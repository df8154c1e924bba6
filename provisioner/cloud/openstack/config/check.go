package config

import (
	"errors"
	"net/netip"
	"regexp"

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
func (p *Pool) Check(_ provisioner.Shape, report provisioner.Report) {
	required := func(name string) error { return checkName(name, true) }
	report("flavor", checkName(p.Flavor, false))
	report.Each("flavors", p.Flavors, required)
	report("image", required(p.Image))
	report.Each("zones", p.Zones, required)
	if p.Policy() != SoftSpread && p.Policy() != strictSpread {
		report("spread", errors.New("must be "+SoftSpread+" or "+strictSpread))
	}
	if v := p.Volume; v != nil {
		if report("volume.type", checkName(v.Type, false)); v.Size < 1 {
			report("volume.size", errors.New("must be a number of GiB, such as 40"))
		}
	}
}

// Check implements provisioner.Checker.
func (c Config) Check(shape provisioner.Shape, report provisioner.Report) {
	n := c.Network
	for _, named := range [][2]string{
		{"cloud", c.Cloud}, {"region", c.Region}, {"externalNetwork", c.ExternalNetwork}, {"loadBalancerProvider", c.LoadBalancerProvider},
		{"network.name", n.Name}, {"network.subnet", n.Subnet}, {"network.router", n.Router},
	} {
		report(named[0], checkName(named[1], false))
	}
	report.Each("network.nameservers", n.Nameservers, func(server string) error {
		if address, err := netip.ParseAddr(server); err != nil || !address.Is4() {
			return errors.New("is not an IPv4 address")
		}
		return nil
	})
	switch {
	case n.Name != "" && (n.Range != "" || n.Router != "" || len(n.Nameservers) > 0):
		report("network.name", errors.New("names your own network, and range, router and nameservers are for one that hk makes"))
	case n.Name != "", !shape.Used:
	case n.Subnet != "" || n.Direct:
		report("network.name", errors.New("is required with subnet and direct"))
	default:
		report("network.range", shape.CheckRange(n.Addresses()))
	}
	for _, b := range shape.Balancers {
		if at := "/" + string(b.Purpose) + ".loadBalancer"; b.Type != "" || b.Location != "" || b.Keep {
			report(at, errors.New("is at OpenStack, where it takes no type, location or keep"))
		} else if c.LoadBalancerProvider == OVN && b.Listeners[0].ProxyProtocol {
			report(at+".proxyProtocol", errors.New("is not supported by the provider ovn, which keeps the client's address anyway"))
		}
	}
}
