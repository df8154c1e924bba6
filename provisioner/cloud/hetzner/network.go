package hetzner

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/cloud/hetzner/config"
	tf "github.com/hk/hk/provisioner/terraform"
)

// networkSize is how many servers and load balancers one network holds.
const networkSize = 100

func (d *driver) networkKind() cloud.Kind {
	return cloud.Handler[*hcloud.Network]{
		Name: "network", Stage: cloud.Shared, Also: cloud.Route, Found: &d.networks,
		List: func(ctx context.Context) (_ []*hcloud.Network, err error) {
			if d.config.Network != nil {
				d.allNetworks, err = d.client.Network.All(ctx)
			}
			return d.allNetworks, err
		},
		Identify: func(n *hcloud.Network) cloud.Identity { return identify(n.ID, n.Name, n.Labels, "") },
		Check:    d.checkNetwork, Want: d.wantNetwork, Delete: deleting(d.client.Network.Delete), HCL: d.writeNetwork,
	}
}

// network returns what servers join, whoever made it, or nil.
func (d *driver) network() *hcloud.Network {
	name := d.config.Traits().UsersNetwork
	return find(d.allNetworks, func(n *hcloud.Network) bool { return n.Name == name || name == "" && slices.Contains(d.networks, n) })
}

func (d *driver) zone(location string) string {
	return string(cmp.Or(find(d.locations, func(l *hcloud.Location) bool { return l.Name == location }), &hcloud.Location{}).NetworkZone)
}

// zones returns those that the orders of some pools may end in, or of all.
func (d *driver) zones(pools ...string) (zones []string) {
	for _, order := range d.newOrders() {
		for _, offer := range d.Offers[order.Node] {
			if pools == nil || slices.Contains(pools, order.Pool) {
				zones = append(zones, d.zone(offer.Location))
			}
		}
	}
	return zones
}

func (d *driver) checkNetwork() error {
	settings, n := d.config.Network, d.network()
	if settings == nil {
		return nil
	} else if n == nil && settings.Name != "" {
		return provisioner.Refusef("this Hetzner project has no network named %q", settings.Name)
	}
	n, zones := cmp.Or(n, &hcloud.Network{}), d.zones()
	joining := len(d.newOrders()) + len(cloud.Where(d.Cluster.Balancers, func(o provisioner.BalancerOrder) bool { return serving(d.balancers, o.Purpose) == nil }))
	if all := len(n.Servers) + len(n.LoadBalancers) + joining; joining > 0 && all > networkSize {
		return provisioner.Refusef("a Hetzner network holds %d servers and load balancers, and this one would have %d", networkSize, all)
	}
	for _, subnet := range n.Subnets {
		if settings.Mode != config.Ignore && len(zones) > 0 {
			zones = append(zones, string(subnet.NetworkZone))
		}
	}
	switch {
	case slices.ContainsFunc(zones, func(zone string) bool { return zone != zones[0] }):
		return provisioner.Refusef("a private network lies in one zone, and this one would span %s: choose locations in one of them", provisioner.Choices(zones))
	case settings.Mode != config.Check:
		return nil
	case len(n.Subnets) == 0:
		return provisioner.Refusef("network %s has no subnet for servers to join", n.Name)
	}
	for name, pool := range d.pools {
		if pool.Servers().Private && !natGateway(n).IsValid() {
			return provisioner.Refusef("network %s has no route to 0.0.0.0/0, which the private pool %s needs: add one that leads to a bastion, or to your own gateway", n.Name, name)
		}
	}
	return nil
}

// wantNetwork leaves the user's own alone. hk's is made with the first orders, which say where it lies.
func (d *driver) wantNetwork(stage cloud.Stage) []cloud.Wanted[*hcloud.Network] {
	var w cloud.Wanted[*hcloud.Network]
	switch zones := d.zones(); {
	case d.config.Network == nil || d.config.Network.Name != "":
	case stage == cloud.Route:
		w = cloud.Want[*hcloud.Network]("", "set the route out", func(context.Context) error { return provisioner.Refusef("the private network does not exist") })
		w.Diff = d.route
	case len(zones) > 0:
		w = cloud.Want[*hcloud.Network]("", "create network "+d.name(), func(ctx context.Context) error {
			_, addresses, _ := net.ParseCIDR(d.config.Network.Addresses())
			subnet := hcloud.NetworkSubnet{Type: hcloud.NetworkSubnetTypeCloud, IPRange: addresses, NetworkZone: hcloud.NetworkZone(zones[0])}
			return failure(d.client.Network.Create(ctx, hcloud.NetworkCreateOpts{Name: d.name(), IPRange: addresses, Subnets: []hcloud.NetworkSubnet{subnet}, Labels: d.labels()}))
		})
	}
	return []cloud.Wanted[*hcloud.Network]{w}
}

func (d *driver) route(n *hcloud.Network) []cloud.Change {
	old := natGateway(n)
	if old == d.Gateway {
		return nil
	}
	route := hcloud.NetworkRoute{Destination: &net.IPNet{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, Gateway: cmp.Or(old, d.Gateway).AsSlice()}
	return []cloud.Change{cloud.Repair(d.act(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
		if old.IsValid() {
			return d.client.Network.DeleteRoute(ctx, n, hcloud.NetworkDeleteRouteOpts{Route: route})
		}
		return d.client.Network.AddRoute(ctx, n, hcloud.NetworkAddRouteOpts{Route: route})
	}), "change the route of network %s through %s", n.Name, route.Gateway)}
}

func natGateway(n *hcloud.Network) netip.Addr {
	for _, route := range cmp.Or(n, &hcloud.Network{}).Routes {
		if bits, _ := route.Destination.Mask.Size(); bits == 0 {
			return addressOf(route.Gateway)
		}
	}
	return netip.Addr{}
}

// addressOf returns the zero Addr for none.
func addressOf(ip net.IP) netip.Addr {
	if address, ok := netip.AddrFromSlice(ip); ok && !ip.IsUnspecified() {
		return address.Unmap()
	}
	return netip.Addr{}
}

func (d *driver) networkBlock() tf.Block {
	if d.config.Network.Name != "" {
		return tf.DataAddress("hcloud_network", d.Cluster.Name)
	}
	return tf.Address("hcloud_network", d.Cluster.Name)
}

func (d *driver) subnetBlock() tf.Block {
	if n := d.config.Network; n == nil || n.Name != "" {
		return tf.Block{}
	}
	return tf.Address("hcloud_network_subnet", d.Cluster.Name)
}

func (d *driver) writeNetwork(m *tf.Module) {
	if n, name := d.config.Network, d.Cluster.Name; n != nil && n.Name != "" {
		m.Data("hcloud_network", name).Set("name", tf.Text(n.Name))
	} else if n != nil {
		zone := m.Data("hcloud_location", name).Set("name", tf.Text(d.Machines[0].Location)).Ref("network_zone")
		network := d.resource(m, "hcloud_network", d.labels()).Set("ip_range", tf.Text(n.Addresses()))
		m.Resource("hcloud_network_subnet", name).Set("network_id", network.Ref("id")).
			Set("type", tf.Text("cloud")).Set("network_zone", zone).Set("ip_range", tf.Text(n.Addresses()))
	}
}
