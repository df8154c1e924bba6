package hetzner

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	tf "github.com/hk/hk/provisioner/terraform"
)

// checkEvery is the fewest seconds that Hetzner allows between health checks.
const checkEvery = 3

func (d *driver) balancerKind() cloud.Kind {
	return cloud.Handler[*hcloud.LoadBalancer]{
		Name: "load balancer", Stage: cloud.Balancers, Found: &d.balancers,
		List: func(ctx context.Context) (_ []*hcloud.LoadBalancer, err error) {
			page, order := selecting("")
			d.allBalancers, err = d.client.LoadBalancer.AllWithOpts(ctx, hcloud.LoadBalancerListOpts{ListOpts: page, Sort: order})
			return d.allBalancers, err
		},
		Identify: func(b *hcloud.LoadBalancer) cloud.Identity {
			id := identify(b.ID, b.Name, b.Labels, b.Labels[labelBalancer])
			id.Kept = b.Labels[labelKeep] != ""
			return id
		},
		Check: d.checkBalancers, Want: d.wantBalancers, Surplus: d.dismissal, HCL: d.writeBalancers,
	}
}

func serving(all []*hcloud.LoadBalancer, purpose provisioner.Purpose) *hcloud.LoadBalancer {
	return find(all, func(b *hcloud.LoadBalancer) bool { return b.Labels[labelBalancer] == string(purpose) })
}

// existing returns the cluster's balancer for an order, else the one that an earlier cluster of its name kept, or nil.
func (d *driver) existing(order provisioner.BalancerOrder) *hcloud.LoadBalancer {
	kept := cloud.Where(d.allBalancers, func(b *hcloud.LoadBalancer) bool {
		return b.Labels[labelID] == "" && b.Labels[labelKeep] != "" && b.Labels[labelCluster] == d.Cluster.Name
	})
	return serving(slices.Concat(d.balancers, kept), order.Purpose)
}

// resolve fills in an order's type, and the location of a balancer that exists.
func (d *driver) resolve(order provisioner.BalancerOrder) provisioner.BalancerOrder {
	if b := d.existing(order); b != nil {
		order.Type, order.Location = cmp.Or(order.Type, b.LoadBalancerType.Name), b.Location.Name
	}
	order.Type = cmp.Or(order.Type, "lb11")
	return order
}

// checkBalancers judges zones only for what is new, since a cluster that has servers beyond its balancer's reach still works.
func (d *driver) checkBalancers() error {
	for _, order := range d.Cluster.Balancers {
		b, order := d.existing(order), d.resolve(order)
		if _, err := d.prices.balancer(order); err != nil && (b == nil || b.LoadBalancerType.Name != order.Type) {
			return err
		}
		zones := d.zones(order.Pools...)
		for _, s := range d.servers {
			if b == nil && slices.Contains(order.Pools, s.Labels[labelPool]) {
				zones = append(zones, d.zone(s.Location.Name))
			}
		}
		if beyond := cloud.Where(zones, func(zone string) bool { return zone != d.zone(order.Location) }); len(beyond) > 0 {
			return provisioner.Refusef("a load balancer in %s cannot reach servers in the network zone %s: choose locations in one zone", order.Location, provisioner.Choices(beyond))
		}
	}
	return nil
}

// wantBalancers makes bare ones, which their repairs then complete.
func (d *driver) wantBalancers(cloud.Stage) (wanted []cloud.Wanted[*hcloud.LoadBalancer]) {
	for _, order := range d.Cluster.Balancers {
		order := d.resolve(order)
		price, _ := d.prices.balancer(order)
		w := cloud.Wanted[*hcloud.LoadBalancer]{
			Key: string(order.Purpose), Diff: func(b *hcloud.LoadBalancer) []cloud.Change { return d.repairs(b, order) },
			Create: cloud.Repair(d.act(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
				result, reply, err := d.client.LoadBalancer.Create(ctx, hcloud.LoadBalancerCreateOpts{
					Name: d.name(string(order.Purpose)), Labels: d.balancerLabels(nil, order),
					LoadBalancerType: &hcloud.LoadBalancerType{Name: order.Type}, Location: &hcloud.Location{Name: order.Location},
				})
				return result.Action, reply, err
			}), "load balancer %s for %s in %s%s", order.Type, order.Purpose, order.Location, price.Suffix()).Billed(),
		}
		if b := d.existing(order); b != nil {
			w.Adopt = &b
		}
		wanted = append(wanted, w)
	}
	return wanted
}

// balancerLabels lays hk's over the user's own. The mark of an established cluster is left to what cannot be kept.
func (d *driver) balancerLabels(has map[string]string, order provisioner.BalancerOrder) map[string]string {
	labels := withLabel(has, labelBalancer, string(order.Purpose))
	maps.Copy(labels, map[string]string{labelCluster: d.Cluster.Name, labelID: d.Cluster.ID, labelKeep: "true"})
	if !order.Keep {
		delete(labels, labelKeep)
	}
	return labels
}

func (d *driver) describeBalancer(b *hcloud.LoadBalancer) provisioner.Balancer {
	described := provisioner.Balancer{
		Purpose: provisioner.Purpose(b.Labels[labelBalancer]), ID: formatID(b.ID), Keep: b.Labels[labelKeep] != "",
		Address: addressOf(b.PublicNet.IPv4.IP), IPv6: addressOf(b.PublicNet.IPv6.IP),
	}
	described.Monthly, _ = d.prices.balancer(provisioner.BalancerOrder{Type: b.LoadBalancerType.Name, Location: b.Location.Name}) // a withdrawn type has none
	source := described.Address
	if n := d.network(); n != nil {
		source = addressOf(cmp.Or(cloud.First(b.PrivateNet, func(on hcloud.LoadBalancerPrivateNet) bool { return on.Network.ID == n.ID }), &hcloud.LoadBalancerPrivateNet{}).IP)
	}
	described.Source = netip.PrefixFrom(source, 32)
	return described
}

func (d *driver) writeBalancers(m *tf.Module) {
	for _, order := range d.Cluster.Balancers {
		name, purpose, private := d.Cluster.Name, string(order.Purpose), d.config.Network != nil
		balancer := d.resource(m, "hcloud_load_balancer", d.balancerLabels(nil, order), purpose).
			Set("load_balancer_type", tf.Text(d.resolve(order).Type)).Set("location", tf.Text(order.Location))
		var joined tf.Block
		if private {
			joined = m.Resource("hcloud_load_balancer_network", name, purpose).Set("load_balancer_id", balancer.Ref("id")).
				Set("network_id", d.networkBlock().Ref("id")).Set("depends_on", tf.List(d.subnetBlock().Ref()))
		}
		m.Resource("hcloud_load_balancer_target", name, purpose).Set("load_balancer_id", balancer.Ref("id")).
			Set("type", tf.Text("label_selector")).Set("label_selector", tf.Text(d.targets(order))).
			Set("use_private_ip", tf.Bool(private)).Set("depends_on", tf.List(joined.Ref()))
		for _, l := range order.Listeners {
			check := m.Resource("hcloud_load_balancer_service", name, purpose, strconv.Itoa(l.Port)).Set("load_balancer_id", balancer.Ref("id")).
				Set("protocol", tf.Text("tcp")).Set("listen_port", tf.Number(l.Port)).Set("destination_port", tf.Number(l.Target)).Set("proxyprotocol", tf.Bool(l.ProxyProtocol)).
				Nested("health_check").Set("protocol", tf.Text("tcp")).Set("port", tf.Number(l.Target)).
				Set("interval", tf.Number(checkEvery)).Set("timeout", tf.Number(checkEvery-1)).Set("retries", tf.Number(1))
			if l.ReadyPath != "" {
				check.Set("protocol", tf.Text("http")).Nested("http").Set("path", tf.Text(l.ReadyPath)).Set("tls", tf.Bool(true)).Set("status_codes", tf.Texts("200"))
			}
		}
		m.Balancer(purpose, balancer.Ref("ipv4"))
		m.BalancerIPv6(purpose, balancer.Ref("ipv6"))
	}
}
