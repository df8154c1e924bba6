package openstack

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/hk/hk/provisioner"
	tf "github.com/hk/hk/provisioner/terraform"
)

// rootLogin is all the user data of Terraform's servers. The key pair goes to root, and to no other user.
const rootLogin = "#cloud-config\ndisable_root: false\nssh_pwauth: false\nusers: []\n"

var idPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// writer puts a cluster in the terms of Terraform's openstack provider.
type writer struct {
	*Provider
	*tf.Module
	outside, network, subnet, link tf.Block
}

// Terraform implements provisioner.Cloud.
func (c Config) Terraform(module *tf.Module, cluster provisioner.Cluster, settings provisioner.Pools, machines []provisioner.Machine) {
	w := &writer{Provider: New(Account{}, cluster, c, provisioner.PoolsAs[Pool](settings)), Module: module}
	w.Require("openstack", "terraform-provider-openstack/openstack", "~> 3.4")
	if c.Cloud+c.Region != "" {
		module.Provider("openstack").Set("cloud", tf.Text(c.Cloud)).Set("region", tf.Text(c.Region))
	}
	w.writeNetwork()
	firewall := w.writeFirewall()
	key := w.Resource("openstack_compute_keypair_v2", cluster.Name).Set("name", tf.Text(w.name("key"))).Set("public_key", tf.Text(cluster.AuthorizedKey))

	spreads, plugs := map[[2]string]tf.Block{}, map[string]tf.Block{}
	for _, m := range machines {
		place := [2]string{m.Pool, tf.Tens(m.Node)}
		if _, made := spreads[place]; !made {
			spreads[place] = w.Resource("openstack_compute_servergroup_v2", cluster.Name, place[0], place[1]).
				Set("name", tf.Text(w.name(place[:]...))).Set("policies", tf.Texts(w.pools[m.Pool].policy()))
		}
		port := w.Resource("openstack_networking_port_v2", m.Node).Set("name", tf.Text(m.Node)).Set("description", tf.Text(w.mark())).
			Set("network_id", w.network.Ref("id")).Set("security_group_ids", tf.List(firewall.Ref("id")))
		port.Nested("fixed_ip").Set("subnet_id", w.subnet.Ref("id"))
		plugs[m.Node] = port
		w.Node(m.Node, w.writeAddress(m.Node, port.Ref("id"), firstAddress(port)))
		w.writeServer(m, port, key, spreads[place])
	}
	for _, order := range cluster.Balancers {
		w.writeBalancer(order, where(machines, func(m provisioner.Machine) bool { return slices.Contains(order.Pools, m.Pool) }), plugs)
	}
}

func firstAddress(port tf.Block) tf.Value {
	return tf.Call("element", port.Ref("all_fixed_ips"), tf.Number(0))
}

// marked adds a resource with the name and the description that hk would give it.
func (w *writer) marked(kind string, parts ...string) tf.Block {
	return w.Resource(kind, slices.Concat([]string{w.cluster.Name}, parts)...).Set("name", tf.Text(w.name(parts...))).Set("description", tf.Text(w.mark()))
}

// byName sets the argument for an id, or the one for a name.
func byName(b tf.Block, text, idArgument, nameArgument string) tf.Block {
	if idPattern.MatchString(text) {
		return b.Set(idArgument, tf.Text(text))
	}
	return b.Set(nameArgument, tf.Text(text))
}

func (w *writer) writeNetwork() {
	n, name := w.config.Network, w.cluster.Name
	if !n.Direct {
		w.outside = byName(w.Data("openstack_networking_network_v2", name, "external"), w.config.ExternalNetwork, "network_id", "name").Set("external", tf.Bool(true))
	}
	if n.Name != "" {
		w.network = byName(w.Data("openstack_networking_network_v2", name), n.Name, "network_id", "name")
		w.subnet = byName(w.Data("openstack_networking_subnet_v2", name), n.Subnet, "subnet_id", "name").Set("network_id", w.network.Ref("id")).Set("ip_version", tf.Number(4))
		return
	}
	w.network = w.marked("openstack_networking_network_v2")
	w.subnet = w.marked("openstack_networking_subnet_v2").Set("network_id", w.network.Ref("id")).Set("cidr", tf.Text(n.addresses())).Set("dns_nameservers", tf.Texts(n.Nameservers...))
	var router tf.Block
	if n.Router != "" {
		router = byName(w.Data("openstack_networking_router_v2", name), n.Router, "router_id", "name")
	} else {
		router = w.marked("openstack_networking_router_v2").Set("external_network_id", w.outside.Ref("id"))
	}
	w.link = w.Resource("openstack_networking_router_interface_v2", name).Set("router_id", router.Ref("id")).Set("subnet_id", w.subnet.Ref("id"))
}

func (w *writer) writeFirewall() tf.Block {
	firewall := w.marked("openstack_networking_secgroup_v2")
	admit := func(o opening, name string, source tf.Value) {
		w.Resource("openstack_networking_secgroup_rule_v2", w.cluster.Name, o.protocol, strconv.Itoa(o.from), strconv.Itoa(o.to), name).
			Set("security_group_id", firewall.Ref("id")).Set("direction", tf.Text("ingress")).Set("ethertype", tf.Text(string(o.family()))).
			Set("protocol", tf.Text(o.protocol)).Set("port_range_min", tf.Number(o.from)).Set("port_range_max", tf.Number(o.to)).Set("remote_ip_prefix", source)
	}
	for _, o := range openings(w.cluster.Firewall) {
		admit(o, o.source.String(), tf.Text(o.source.String()))
	}
	for _, order := range w.cluster.Balancers {
		for _, o := range openings(order.Rules(netip.PrefixFrom(netip.IPv4Unspecified(), 0))) {
			admit(o, "balancer", w.subnet.Ref("cidr"))
		}
	}
	return firewall
}

// writeAddress returns how a port is reached from outside.
func (w *writer) writeAddress(name string, port, own tf.Value) tf.Value {
	if w.config.Network.Direct {
		return own
	}
	return w.Resource("openstack_networking_floatingip_v2", name).Set("description", tf.Text(w.markFor(name))).
		Set("pool", w.outside.Ref("name")).Set("port_id", port).Set("depends_on", tf.List(w.link.Ref())).Ref("address")
}

func (w *writer) writeServer(m provisioner.Machine, port, key, spread tf.Block) {
	volume, image := w.pools[m.Pool].Volume, tf.Text(m.Image)
	if volume != nil && !idPattern.MatchString(m.Image) {
		image = w.Data("openstack_images_image_v2", m.Node).Set("name", image).Ref("id")
	}
	server := w.Resource("openstack_compute_instance_v2", m.Node).Set("name", tf.Text(m.Node)).Set("flavor_name", tf.Text(m.Type))
	if volume == nil {
		byName(server, m.Image, "image_id", "image_name")
	}
	server.Set("availability_zone", tf.Text(m.Location)).Set("key_pair", key.Ref("name")).Set("user_data", tf.Text(rootLogin)).
		Set("tags", tf.Texts(w.tag())).Set("metadata", tf.Labels(w.metadata(m))).Set("depends_on", tf.List(w.link.Ref()))
	if volume != nil {
		server.Nested("block_device").Set("source_type", tf.Text("image")).Set("uuid", image).Set("destination_type", tf.Text("volume")).
			Set("volume_size", tf.Number(volume.Size)).Set("volume_type", tf.Text(volume.Type)).Set("boot_index", tf.Number(0)).Set("delete_on_termination", tf.Bool(true))
	}
	server.Nested("network").Set("port", port.Ref("id"))
	server.Nested("scheduler_hints").Set("group", spread.Ref("id"))
	server.Settle("block_device", "image_id", "image_name", "key_pair", "scheduler_hints", "user_data")
}

func (w *writer) writeBalancer(order provisioner.BalancerOrder, targets []provisioner.Machine, plugs map[string]tf.Block) {
	purpose := string(order.Purpose)
	balancer := w.marked("openstack_lb_loadbalancer_v2", purpose).Set("vip_subnet_id", w.subnet.Ref("id"))
	w.Balancer(purpose, w.writeAddress(w.name(purpose), balancer.Ref("vip_port_id"), balancer.Ref("vip_address")))
	for _, l := range order.Listeners {
		name, check := []string{w.cluster.Name, purpose, strconv.Itoa(l.Port)}, monitorOf(l)
		listener := w.Resource("openstack_lb_listener_v2", name...).Set("loadbalancer_id", balancer.Ref("id")).Set("protocol", tf.Text("TCP")).
			Set("protocol_port", tf.Number(l.Port)).Set("timeout_client_data", tf.Number(idleLimit)).Set("timeout_member_data", tf.Number(idleLimit))
		pool := w.Resource("openstack_lb_pool_v2", name...).Set("name", tf.Text(poolName(l))).Set("listener_id", listener.Ref("id")).
			Set("protocol", tf.Text(string(protocolOf(l)))).Set("lb_method", tf.Text("ROUND_ROBIN"))
		w.Resource("openstack_lb_monitor_v2", name...).Set("pool_id", pool.Ref("id")).Set("type", tf.Text(check.Type)).Set("url_path", tf.Text(check.URLPath)).
			Set("delay", tf.Number(check.Delay)).Set("timeout", tf.Number(check.Timeout)).Set("max_retries", tf.Number(check.MaxRetries)).Set("max_retries_down", tf.Number(check.MaxRetriesDown))
		members := w.Resource("openstack_lb_members_v2", name...).Set("pool_id", pool.Ref("id"))
		for _, m := range targets {
			members.Nested("member").Set("address", firstAddress(plugs[m.Node])).Set("protocol_port", tf.Number(l.Target)).Set("subnet_id", w.subnet.Ref("id"))
		}
	}
}
