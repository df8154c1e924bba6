package hetzner

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hk/hk/provisioner"
	tf "github.com/hk/hk/provisioner/terraform"
)

// writer puts a cluster in the terms of Terraform's hcloud provider.
type writer struct {
	*Provider
	*tf.Module
	network, subnet tf.Block
}

// Terraform implements provisioner.Cloud.
func (c Config) Terraform(module *tf.Module, cluster provisioner.Cluster, _ provisioner.Pools, machines []provisioner.Machine) {
	w := &writer{Provider: &Provider{cluster: cluster, config: c}, Module: module}
	w.Require("hcloud", "hetznercloud/hcloud", "~> 1.56")
	w.writeNetwork(machines[0].Location)
	sources := map[provisioner.Purpose]tf.Value{}
	for _, order := range cluster.Balancers {
		sources[order.Purpose] = w.writeBalancer(order)
	}
	firewall := w.writeFirewall(sources)
	key := w.named("hcloud_ssh_key", w.labels()).Set("public_key", tf.Text(cluster.AuthorizedKey))

	groups := map[[2]string]tf.Block{}
	for _, m := range machines {
		place := [2]string{m.Pool, tf.Tens(m.Node)}
		if _, made := groups[place]; !made {
			groups[place] = w.named("hcloud_placement_group", withLabel(w.labels(), labelPool, m.Pool), place[:]...).Set("type", tf.Text("spread"))
		}
		server := w.Resource("hcloud_server", m.Node).Set("name", tf.Text(m.Node)).
			Set("server_type", tf.Text(m.Type)).Set("image", tf.Text(m.Image)).Set("location", tf.Text(m.Location)).
			Set("ssh_keys", tf.List(key.Ref("id"))).Set("firewall_ids", tf.List(firewall.Ref("id"))).Set("placement_group_id", groups[place].Ref("id")).
			Set("labels", tf.Labels(withLabel(withLabel(w.labels(), labelPool, m.Pool), labelNode, m.Node))).Set("depends_on", tf.List(w.subnet.Ref()))
		if c.Network != nil {
			server.Nested("network").Set("network_id", w.network.Ref("id"))
		}
		server.Settle("ssh_keys", "image")
		w.Node(m.Node, server.Ref("ipv4_address"))
	}
}

// named adds a resource with the name that hk would give it.
func (w *writer) named(kind string, labels map[string]string, parts ...string) tf.Block {
	return w.Resource(kind, slices.Concat([]string{w.cluster.Name}, parts)...).Set("name", tf.Text(w.sharedName(parts...))).Set("labels", tf.Labels(labels))
}

func (w *writer) writeNetwork(location string) {
	switch n := w.config.Network; {
	case n == nil:
	case n.Name != "":
		w.network = w.Data("hcloud_network", w.cluster.Name).Set("name", tf.Text(n.Name))
	default:
		addresses := tf.Text(cmp.Or(n.Range, DefaultRange))
		zone := w.Data("hcloud_location", w.cluster.Name).Set("name", tf.Text(location)).Ref("network_zone")
		w.network = w.named("hcloud_network", w.labels()).Set("ip_range", addresses)
		w.subnet = w.Resource("hcloud_network_subnet", w.cluster.Name).Set("network_id", w.network.Ref("id")).
			Set("type", tf.Text("cloud")).Set("network_zone", zone).Set("ip_range", addresses)
	}
}

// writeFirewall lets in the balancers from their addresses, and returns what servers go behind.
func (w *writer) writeFirewall(balancers map[provisioner.Purpose]tf.Value) tf.Block {
	if own := w.config.Firewall; own.Name != "" {
		return w.Data("hcloud_firewall", w.cluster.Name).Set("name", tf.Text(own.Name))
	} else if own.Mode == modeIgnore {
		return tf.Block{}
	}
	firewall := w.named("hcloud_firewall", w.labels())
	admit := func(r provisioner.Rule, sources tf.Value) {
		rule := firewall.Nested("rule").Set("description", tf.Text(r.Name)).Set("direction", tf.Text("in")).Set("protocol", tf.Text(r.Protocol))
		if r.FromPort != 0 {
			rule.Set("port", tf.Text(openingsOf(r)[0].ports()))
		}
		rule.Set("source_ips", sources)
	}
	for _, r := range w.cluster.Firewall {
		var sources []string
		for _, o := range openingsOf(r) {
			sources = append(sources, o.source.String())
		}
		admit(r, tf.Texts(sources...))
	}
	for _, order := range w.cluster.Balancers {
		for _, r := range order.Rules(netip.PrefixFrom(netip.IPv4Unspecified(), 0)) {
			if w.config.Network == nil {
				admit(r, tf.List(tf.Call("format", tf.Text("%s/32"), balancers[order.Purpose])))
			}
		}
	}
	return firewall
}

// writeBalancer returns its address.
func (w *writer) writeBalancer(order provisioner.BalancerOrder) tf.Value {
	name, purpose := w.cluster.Name, string(order.Purpose)
	balancer := w.named("hcloud_load_balancer", w.balancerLabels(nil, order), purpose).
		Set("load_balancer_type", tf.Text(cmp.Or(order.Type, defaultBalancer))).Set("location", tf.Text(order.Location))
	var joined tf.Block
	if w.config.Network != nil {
		joined = w.Resource("hcloud_load_balancer_network", name, purpose).Set("load_balancer_id", balancer.Ref("id")).
			Set("network_id", w.network.Ref("id")).Set("depends_on", tf.List(w.subnet.Ref()))
	}
	w.Resource("hcloud_load_balancer_target", name, purpose).Set("load_balancer_id", balancer.Ref("id")).
		Set("type", tf.Text("label_selector")).Set("label_selector", tf.Text(w.targets(order.Pools))).
		Set("use_private_ip", tf.Bool(w.config.Network != nil)).Set("depends_on", tf.List(joined.Ref()))
	for _, l := range order.Listeners {
		check := w.Resource("hcloud_load_balancer_service", name, purpose, strconv.Itoa(l.Port)).Set("load_balancer_id", balancer.Ref("id")).
			Set("protocol", tf.Text("tcp")).Set("listen_port", tf.Number(l.Port)).Set("destination_port", tf.Number(l.Target)).Set("proxyprotocol", tf.Bool(l.ProxyProtocol)).
			Nested("health_check").Set("protocol", tf.Text("tcp")).Set("port", tf.Number(l.Target)).
			Set("interval", tf.Number(int(checkEvery.Seconds()))).Set("timeout", tf.Number(int(checkEvery.Seconds())-1)).Set("retries", tf.Number(1))
		if l.ReadyPath != "" {
			check.Set("protocol", tf.Text("http")).Nested("http").Set("path", tf.Text(l.ReadyPath)).Set("tls", tf.Bool(true)).Set("status_codes", tf.Texts("200"))
		}
	}
	w.Balancer(purpose, balancer.Ref("ipv4"))
	return balancer.Ref("ipv4")
}
