package openstack

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/external"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/hk/hk/provisioner"
)

// ground is the network that the cluster stands on, whoever made it. An id is empty for what hk has yet to make.
type ground struct {
	network, subnet, router string
	addresses               netip.Prefix
	// routed says that the subnet has a route to the internet.
	routed bool
}

// pick returns the id of the one thing that the user's name or id stands for. Without a name, there must be only one.
func pick[T any](kind, name string, items []T, describe func(T) (id, name string)) (T, error) {
	var names, ids []string
	var picked T
	for _, item := range items {
		id, called := describe(item)
		if names = append(names, called); name == "" || name == id || name == called {
			picked, ids = item, append(ids, id)
		}
	}
	switch {
	case len(ids) == 1:
		return picked, nil
	case name == "":
		return picked, provisioner.Refusef("there is not exactly one %s, so name one of: %s", kind, provisioner.Choices(names))
	case len(ids) == 0:
		return picked, provisioner.Refusef("there is no %s %q; choose one of: %.2000s", kind, name, provisioner.Choices(names))
	}
	return picked, provisioner.Refusef("the name %q matches more than one %s, so give one's id: %s", name, kind, provisioner.Choices(ids))
}

// choose picks from a whole list.
func choose[T any](ctx context.Context, a *api, kind, name string, pager pagination.Pager, extract func(pagination.Page) ([]T, error), describe func(T) (id, name string)) (picked T, err error) {
	var items []T
	if err := a.repeat(ctx, "look for the "+kind, func() (err error) { items, err = all(ctx, pager, extract); return err }); err != nil {
		return picked, err
	}
	return pick(kind, name, items, describe)
}

func describeNetwork(n networks.Network) (id, name string) { return n.ID, n.Name }

func (p *Provider) ground(ctx context.Context, s survey) (g ground, err error) {
	config := p.config.Network
	if config.Name != "" {
		network, err := choose(ctx, p.api, "network", config.Name, networks.List(p.neutron, nil), networks.ExtractNetworks, describeNetwork)
		if err != nil {
			return g, err
		}
		subnet, err := choose(ctx, p.api, "IPv4 subnet in that network", config.Subnet, subnets.List(p.neutron, subnets.ListOpts{NetworkID: network.ID, IPVersion: 4}),
			subnets.ExtractSubnets, func(s subnets.Subnet) (id, name string) { return s.ID, s.Name })
		addresses, _ := netip.ParsePrefix(subnet.CIDR)
		return ground{network: network.ID, subnet: subnet.ID, addresses: addresses, routed: true}, err
	}

	g.addresses, _ = netip.ParsePrefix(config.addresses())
	if len(s.networks) > 0 {
		g.network = s.networks[0].ID
	}
	if len(s.subnets) > 0 {
		g.subnet = s.subnets[0].ID
	}
	if config.Router != "" {
		router, err := choose(ctx, p.api, "router", config.Router, routers.List(p.neutron, routers.ListOpts{}), routers.ExtractRouters, func(r routers.Router) (id, name string) { return r.ID, r.Name })
		if g.router = router.ID; err != nil {
			return g, err
		}
	} else if len(s.routers) > 0 {
		g.router = s.routers[0].ID
	}
	if g.network != "" && g.router != "" {
		err = p.repeat(ctx, "list the router's ports", func() error {
			found, err := p.routerPorts(ctx, g.network)
			g.routed = slices.ContainsFunc(found, func(port ports.Port) bool { return port.DeviceID == g.router })
			return err
		})
	}
	return g, err
}

// routerPorts knows the owners of plain, distributed and highly available routers.
func (p *Provider) routerPorts(ctx context.Context, network string) ([]ports.Port, error) {
	return all(ctx, ports.List(p.neutron, ports.ListOpts{NetworkID: network}), ports.ExtractPorts, func(port ports.Port) bool {
		return port.NetworkID == network && strings.Contains(port.DeviceOwner, "router") && strings.Contains(port.DeviceOwner, "interface")
	})
}

// externalNetwork returns where floating IPs come from, or "" where there are none.
func (p *Provider) externalNetwork(ctx context.Context) (string, error) {
	if p.config.Network.Direct {
		return "", nil
	}
	found, err := choose(ctx, p.api, "external network (openstack.externalNetwork)", p.config.ExternalNetwork,
		networks.List(p.neutron, external.ListOptsExt{ListOptsBuilder: networks.ListOpts{}, External: new(true)}), networks.ExtractNetworks, describeNetwork)
	return found.ID, err
}

// makeNetwork makes whichever of network, subnet, router and the link between them is missing.
func (p *Provider) makeNetwork(ctx context.Context, g ground) error {
	name := p.name()
	network, err := ensure(ctx, p.api, "network "+name, func() ([]networks.Network, error) { return p.listNetworks(ctx) }, func() (*networks.Network, error) {
		return networks.Create(ctx, p.neutron, networks.CreateOpts{Name: name, Description: p.mark()}).Extract()
	})
	if err != nil {
		return err
	}
	subnet, err := ensure(ctx, p.api, "subnet "+name, func() ([]subnets.Subnet, error) { return p.listSubnets(ctx) }, func() (*subnets.Subnet, error) {
		return subnets.Create(ctx, p.neutron, subnets.CreateOpts{
			Name: name, Description: p.mark(), NetworkID: network.ID, IPVersion: gophercloud.IPv4, CIDR: g.addresses.String(), DNSNameservers: p.config.Network.Nameservers,
		}).Extract()
	})
	if err != nil {
		return err
	}
	if g.router == "" {
		outside, err := p.externalNetwork(ctx)
		if err != nil {
			return err
		}
		router, err := ensure(ctx, p.api, "router "+name, func() ([]routers.Router, error) { return p.listRouters(ctx) }, func() (*routers.Router, error) {
			return routers.Create(ctx, p.neutron, routers.CreateOpts{Name: name, Description: p.mark(), GatewayInfo: &routers.GatewayInfo{NetworkID: outside}}).Extract()
		})
		if err != nil {
			return err
		}
		g.router = router.ID
	}
	_, err = ensure(ctx, p.api, "the router's interface", func() ([]ports.Port, error) { return p.routerPorts(ctx, network.ID) }, func() (*ports.Port, error) {
		return nil, routers.AddInterface(ctx, p.neutron, g.router, routers.AddInterfaceOpts{SubnetID: subnet.ID}).Err
	})
	return err
}

// float gives a port the floating IP that is kept for the name, or a new one.
func (p *Provider) float(ctx context.Context, name, portID, outside string) (f *floatingips.FloatingIP, err error) {
	if outside == "" {
		if outside, err = p.externalNetwork(ctx); err != nil {
			return nil, err
		}
	}
	f, err = ensure(ctx, p.api, "a floating IP for "+name, func() ([]floatingips.FloatingIP, error) { return p.floatingFor(ctx, name) }, func() (*floatingips.FloatingIP, error) {
		return floatingips.Create(ctx, p.neutron, floatingips.CreateOpts{Description: p.markFor(name), FloatingNetworkID: outside, PortID: portID}).Extract()
	})
	if err != nil || f.PortID == portID {
		return f, err
	}
	f.PortID = portID
	return f, p.repeat(ctx, "give "+name+" its floating IP", func() error {
		return floatingips.Update(ctx, p.neutron, f.ID, floatingips.UpdateOpts{PortID: &portID}).Err
	})
}

func (p *Provider) floatingFor(ctx context.Context, name string) ([]floatingips.FloatingIP, error) {
	return all(ctx, floatingips.List(p.neutron, floatingips.ListOpts{Description: p.markFor(name)}), floatingips.ExtractFloatingIPs,
		func(f floatingips.FloatingIP) bool { return f.Description == p.markFor(name) })
}

// release deletes the floating IP and the port that are kept for a name.
func (p *Provider) release(ctx context.Context, name string) error {
	return p.repeat(ctx, "release the addresses of "+name, func() error {
		floating, err := p.floatingFor(ctx, name)
		for _, f := range floating {
			err = cmp.Or(err, unlessMissing(floatingips.Delete(ctx, p.neutron, f.ID).Err))
		}
		if err != nil {
			return err
		}
		own, err := p.listPorts(ctx, name)
		for _, port := range own {
			err = cmp.Or(err, unlessMissing(ports.Delete(ctx, p.neutron, port.ID).Err))
		}
		return err
	})
}
