package openstack

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/hk/hk/provisioner"
)

// server is the part of Nova's that hk reads. The library's leaves these untyped, or out.
type server struct {
	ID, Name, Status string
	Metadata         map[string]string
	Zone             string `json:"OS-EXT-AZ:availability_zone"`
	Flavor           struct {
		Name string `json:"original_name"`
	}
	Fault   struct{ Message string }
	Volumes []struct {
		ID      string
		Deleted bool `json:"delete_on_termination"`
	} `json:"os-extended-volumes:volumes_attached"`
}

func (s server) node() string { return s.Metadata[keyNode] }

func (s server) established() bool { return s.Metadata[keyEstablished] != "" }

func (s server) running() bool {
	return slices.Contains([]string{"ACTIVE", "MIGRATING", "REBOOT", "HARD_REBOOT", "PASSWORD", "RESIZE", "VERIFY_RESIZE"}, s.Status)
}

// survey is what the project holds for the cluster.
type survey struct {
	servers   []server
	keys      []string
	spreads   []servergroups.ServerGroup
	networks  []networks.Network
	subnets   []subnets.Subnet
	routers   []routers.Router
	ports     []ports.Port
	floating  []floatingips.FloatingIP
	firewalls []groups.SecGroup
	balancers []loadbalancers.LoadBalancer
}

func (p *Provider) survey(ctx context.Context) (s survey, err error) {
	if p.cluster.ID == "" {
		return s, errors.New("the cluster has no id, so nothing at OpenStack can be told to be its own")
	}
	if err := p.logIn(ctx); err != nil {
		return s, err
	}
	l := p.lookups(ctx)
	look(l, "servers", &s.servers, func(ctx context.Context) ([]server, error) { return p.listServers(ctx, p.owns) })
	look(l, "key pairs", &s.keys, p.listKeys)
	look(l, "server groups", &s.spreads, p.listSpreads)
	look(l, "networks", &s.networks, p.listNetworks)
	look(l, "subnets", &s.subnets, p.listSubnets)
	look(l, "routers", &s.routers, p.listRouters)
	look(l, "ports", &s.ports, func(ctx context.Context) ([]ports.Port, error) { return p.listPorts(ctx, "") })
	look(l, "floating IPs", &s.floating, p.listFloating)
	look(l, "security groups", &s.firewalls, func(ctx context.Context) ([]groups.SecGroup, error) { return p.listFirewalls(ctx, "") })
	look(l, "load balancers", &s.balancers, func(ctx context.Context) ([]loadbalancers.LoadBalancer, error) { return p.listBalancers(ctx, "") })
	if err := l.Wait(); err != nil {
		return survey{}, err
	}
	if slices.ContainsFunc(s.servers, server.established) {
		p.established.Store(true)
	}
	return s, nil
}

// The lists check the mark themselves, since a cloud ignores a filter that it does not know.

func (p *Provider) listServers(ctx context.Context, match ...func(server) bool) ([]server, error) {
	return all(ctx, servers.List(p.nova, servers.ListOpts{Tags: p.tag()}), func(page pagination.Page) (found []server, err error) {
		err = servers.ExtractServersInto(page, &found)
		return found, err
	}, match...)
}

// listKeys follows the pages itself, where the library reads only the first.
func (p *Provider) listKeys(ctx context.Context) (names []string, err error) {
	for url := p.nova.ServiceURL("os-keypairs"); url != ""; {
		var page struct {
			Keypairs []struct{ Keypair struct{ Name string } }
			Links    []gophercloud.Link `json:"keypairs_links"`
		}
		reply, err := p.nova.Get(ctx, url, &page, nil)
		if err != nil {
			return nil, err
		}
		_ = reply.Body.Close()
		for _, item := range page.Keypairs {
			if strings.HasPrefix(item.Keypair.Name, p.name("")) {
				names = append(names, item.Keypair.Name)
			}
		}
		if url, err = gophercloud.ExtractNextURL(page.Links); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (p *Provider) listSpreads(ctx context.Context) ([]servergroups.ServerGroup, error) {
	return all(ctx, servergroups.List(p.nova, nil), servergroups.ExtractServerGroups, func(g servergroups.ServerGroup) bool { return strings.HasPrefix(g.Name, p.name("")) })
}

func (p *Provider) listNetworks(ctx context.Context) ([]networks.Network, error) {
	return all(ctx, networks.List(p.neutron, networks.ListOpts{Description: p.mark()}), networks.ExtractNetworks, func(n networks.Network) bool { return n.Description == p.mark() })
}

func (p *Provider) listSubnets(ctx context.Context) ([]subnets.Subnet, error) {
	return all(ctx, subnets.List(p.neutron, subnets.ListOpts{Description: p.mark()}), subnets.ExtractSubnets, func(s subnets.Subnet) bool { return s.Description == p.mark() })
}

func (p *Provider) listRouters(ctx context.Context) ([]routers.Router, error) {
	return all(ctx, routers.List(p.neutron, routers.ListOpts{Description: p.mark()}), routers.ExtractRouters, func(r routers.Router) bool { return r.Description == p.mark() })
}

// listPorts, listFirewalls and listBalancers take a name, or "" for all.
func (p *Provider) listPorts(ctx context.Context, name string) ([]ports.Port, error) {
	return all(ctx, ports.List(p.neutron, ports.ListOpts{Name: name, Description: p.mark()}), ports.ExtractPorts,
		func(port ports.Port) bool {
			return port.Description == p.mark() && cmp.Or(name, port.Name) == port.Name
		})
}

func (p *Provider) listFirewalls(ctx context.Context, name string) ([]groups.SecGroup, error) {
	return all(ctx, groups.List(p.neutron, groups.ListOpts{Name: name, Description: p.mark()}), groups.ExtractGroups,
		func(g groups.SecGroup) bool { return g.Description == p.mark() && cmp.Or(name, g.Name) == g.Name })
}

func (p *Provider) listBalancers(ctx context.Context, name string) ([]loadbalancers.LoadBalancer, error) {
	if p.octavia == nil {
		return nil, nil
	}
	found, err := all(ctx, loadbalancers.List(p.octavia, loadbalancers.ListOpts{Name: name, Description: p.mark()}), loadbalancers.ExtractLoadBalancers,
		func(b loadbalancers.LoadBalancer) bool {
			return b.Description == p.mark() && cmp.Or(name, b.Name) == b.Name && b.ProvisioningStatus != "DELETED"
		})
	// Some clouds keep Octavia for a role of its own.
	if answer(err).Actual == http.StatusForbidden && len(p.cluster.Balancers) == 0 {
		return nil, nil
	}
	return found, err
}

func (p *Provider) listFloating(ctx context.Context) ([]floatingips.FloatingIP, error) {
	return all(ctx, floatingips.List(p.neutron, floatingips.ListOpts{}), floatingips.ExtractFloatingIPs,
		func(f floatingips.FloatingIP) bool { return strings.HasPrefix(f.Description, p.markFor("")) })
}

// getServer returns nil for one that is gone, and refuses one that is not the cluster's.
func (p *Provider) getServer(ctx context.Context, id string) (*server, error) {
	var found server
	switch err := servers.Get(ctx, p.nova, id).ExtractInto(&found); {
	case isMissing(err), found.Status == "DELETED", found.Status == "SOFT_DELETED":
		return nil, nil
	case err != nil:
		return nil, err
	case !p.owns(found):
		return nil, provisioner.Refusef("server %s (id %s) does not carry the metadata %s=%s, so hk will not touch it: if it belongs to cluster %s, put that back", found.Name, id, keyID, p.cluster.ID, p.cluster.Name)
	}
	return &found, nil
}

// ownServer is getServer with retries, for a caller that may not have logged in.
func (p *Provider) ownServer(ctx context.Context, id string) (found *server, err error) {
	if err = p.logIn(ctx); err == nil {
		err = p.repeat(ctx, "read server "+id, func() (err error) { found, err = p.getServer(ctx, id); return err })
	}
	return found, err
}

func (s survey) port(node string) *ports.Port {
	return first(s.ports, func(port ports.Port) bool { return port.Name == node })
}

func (s survey) firewall(name string) *groups.SecGroup {
	return first(s.firewalls, func(g groups.SecGroup) bool { return g.Name == name })
}

func (s survey) balancer(name string) *loadbalancers.LoadBalancer {
	return first(s.balancers, func(b loadbalancers.LoadBalancer) bool { return b.Name == name })
}

// outside returns the floating IP of a port, if it has one.
func (s survey) outside(portID string) (address netip.Addr) {
	if f := first(s.floating, func(f floatingips.FloatingIP) bool { return f.PortID == portID }); f != nil {
		address, _ = netip.ParseAddr(f.FloatingIP)
	}
	return address
}

// inside returns a port's own IPv4 address.
func inside(port *ports.Port) netip.Addr {
	for _, fixed := range cmp.Or(port, &ports.Port{}).FixedIPs {
		if address, err := netip.ParseAddr(fixed.IPAddress); err == nil && address.Is4() {
			return address
		}
	}
	return netip.Addr{}
}
