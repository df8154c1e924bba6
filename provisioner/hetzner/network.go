package hetzner

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

// addressOf returns the zero Addr for none.
func addressOf(ip net.IP) netip.Addr {
	if address, ok := netip.AddrFromSlice(ip); ok && !ip.IsUnspecified() {
		return address.Unmap()
	}
	return netip.Addr{}
}

// machine describes a server, with its place in the cluster's network.
func (p *Provider) machine(prices *prices, s *hcloud.Server) provisioner.Machine {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := prices.machine(s)
	for _, on := range s.PrivateNet {
		if p.network != nil && on.Network.ID == p.network.ID {
			bits, _ := p.network.IPRange.Mask.Size()
			m.Private = netip.PrefixFrom(addressOf(on.IP), bits)
		} else if !isPublic(s) && !m.Private.IsValid() { // for a caller that has yet to learn the cluster's spec
			m.Private = netip.PrefixFrom(addressOf(on.IP), 32)
		}
	}
	return m
}

func (p *Provider) findNetwork(ctx context.Context) (*hcloud.Network, error) {
	all, err := p.api.networks(ctx)
	name := p.config.Network.Name
	if i := slices.IndexFunc(all, func(n *hcloud.Network) bool { return name == "" && p.owns(n.Labels) || n.Name == name }); i >= 0 {
		return all[i], nil
	}
	return nil, err
}

// checkNetwork says why the user's own network will not do.
func (p *Provider) checkNetwork(n *hcloud.Network) error {
	switch config := p.config.Network; {
	case config == nil || config.Name == "":
		return nil
	case n == nil:
		return provisioner.Refusef("this Hetzner project has no network named %q", config.Name)
	case config.Mode == modeIgnore:
		return nil
	case len(n.Subnets) == 0:
		return provisioner.Refusef("network %s has no subnet for servers to join", n.Name)
	}
	for name, pool := range p.pools {
		if pool.Private && !natGateway(n).IsValid() {
			return provisioner.Refusef("network %s has no route to 0.0.0.0/0, which the private pool %s needs: add one that leads to a bastion, or to your own gateway", n.Name, name)
		}
	}
	return nil
}

// chooseZone finds the one network zone that all orders lie in. The caller holds mu.
func (p *Provider) chooseZone(q quoting) error {
	if p.config.Network == nil {
		return nil
	}
	var zones []string
	if p.network != nil && p.config.Network.Mode != modeIgnore {
		for _, subnet := range p.network.Subnets {
			zones = append(zones, string(subnet.NetworkZone))
		}
	}
	for _, planned := range q.plans {
		for _, l := range q.catalogue.locations {
			if slices.Contains(planned.locations, l.Name) {
				p.zone, zones = l.NetworkZone, append(zones, string(l.NetworkZone))
			}
		}
	}
	if slices.Sort(zones); len(slices.Compact(slices.Clone(zones))) > 1 {
		return provisioner.Refusef("a private network lies in one zone, and this one would span %s: choose locations in one of them", provisioner.Choices(zones))
	}
	return nil
}

func (p *Provider) makeNetwork(ctx context.Context, s survey) error {
	config := p.config.Network
	if config == nil || config.Name != "" || s.network != nil {
		return p.checkNetwork(s.network)
	}
	_, addresses, err := net.ParseCIDR(cmp.Or(config.Range, DefaultRange))
	if err != nil {
		return err
	}
	p.mu.Lock()
	subnet := hcloud.NetworkSubnet{Type: hcloud.NetworkSubnetTypeCloud, IPRange: addresses, NetworkZone: p.zone}
	p.mu.Unlock()
	made, err := call(ctx, p.api, "create network "+p.sharedName(), func() (*hcloud.Network, *hcloud.Response, error) {
		return p.api.Network.Create(ctx, hcloud.NetworkCreateOpts{Name: p.sharedName(), IPRange: addresses, Subnets: []hcloud.NetworkSubnet{subnet}, Labels: p.labels()})
	})
	if mayExist(err) {
		if found, _ := p.findNetwork(ctx); found != nil {
			made, err = found, nil
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.network = made
	return err
}

func defaultRoute(gateway netip.Addr) hcloud.NetworkRoute {
	return hcloud.NetworkRoute{Destination: &net.IPNet{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, Gateway: gateway.AsSlice()}
}

func natGateway(n *hcloud.Network) netip.Addr {
	for _, route := range n.Routes {
		if bits, _ := route.Destination.Mask.Size(); bits == 0 {
			return addressOf(route.Gateway)
		}
	}
	return netip.Addr{}
}

// Route implements provisioner.Provider. It leaves the user's own network alone.
func (p *Provider) Route(ctx context.Context, gateway netip.Addr) error {
	if p.config.Network == nil || p.config.Network.Name != "" {
		return nil
	}
	// Each change is followed by a look, since a repeated request may collide with its own first try.
	var failure error
	for range 4 {
		n, err := p.findNetwork(ctx)
		if n == nil {
			return cmp.Or(err, errors.New("the private network does not exist"))
		}
		old := natGateway(n)
		if old == gateway {
			return nil
		}
		failure = p.actOnce(ctx, "change the route of network "+n.Name, func() (*hcloud.Action, *hcloud.Response, error) {
			if old.IsValid() {
				return p.api.Network.DeleteRoute(ctx, n, hcloud.NetworkDeleteRouteOpts{Route: defaultRoute(old)})
			}
			return p.api.Network.AddRoute(ctx, n, hcloud.NetworkAddRouteOpts{Route: defaultRoute(gateway)})
		})
	}
	return cmp.Or(failure, errors.New("something else keeps changing the private network's route"))
}
