package openstack

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/cloud/openstack/config"
	tf "github.com/hk/hk/provisioner/terraform"
)

const (
	// idleLimit outlasts a watch or a kubectl exec, which Octavia's 50 seconds would cut.
	idleLimit = int(time.Hour / time.Millisecond)
	// checkEvery is in seconds.
	checkEvery = 3
)

func (b *balancer) readParts(ctx context.Context) (err error) {
	if b.listeners, err = all(ctx, listeners.List(b.octavia, listeners.ListOpts{LoadbalancerID: b.ID}), listeners.ExtractListeners); err == nil {
		b.pools, err = all(ctx, pools.List(b.octavia, pools.ListOpts{LoadbalancerID: b.ID}), pools.ExtractPools)
	}
	b.listeners = cloud.Where(b.listeners, func(l listeners.Listener) bool {
		return slices.Contains(l.Loadbalancers, listeners.LoadBalancerID{ID: b.ID})
	})
	b.pools = cloud.Where(b.pools, func(p pools.Pool) bool { return slices.Contains(p.Loadbalancers, pools.LoadBalancerID{ID: b.ID}) })
	b.members = map[string][]pools.Member{}
	for _, pool := range b.pools {
		if err == nil {
			b.members[pool.ID], err = all(ctx, pools.ListMembers(b.octavia, pool.ID, nil), pools.ExtractMembers)
		}
	}
	return err
}

// partsOf returns the pool and the health check of a listener. The pool's name holds the target port, which
// one without members would not show. OVN has neither round robin nor checks over HTTPS.
func partsOf(l provisioner.Listener, provider string) (pools.CreateOpts, monitors.CreateOpts) {
	pool := pools.CreateOpts{Name: fmt.Sprintf("%d-to-%d", l.Port, l.Target), Protocol: pools.ProtocolTCP, LBMethod: pools.LBMethodRoundRobin}
	check := monitors.CreateOpts{Type: monitors.TypeTCP, Delay: checkEvery, Timeout: checkEvery - 1, MaxRetries: 1, MaxRetriesDown: 1}
	if l.ProxyProtocol {
		pool.Protocol = pools.ProtocolPROXY
	}
	if provider == config.OVN {
		pool.LBMethod = pools.LBMethodSourceIpPort
	} else if l.ReadyPath != "" {
		check.Type, check.URLPath = monitors.TypeHTTPS, l.ReadyPath
	}
	return pool, check
}

func (b balancer) change(request func(context.Context) error, format string, args ...any) cloud.Change {
	return cloud.Repair(func(ctx context.Context) error { _, err := b.send(ctx, request); return err }, "load balancer %s: %s", b.Name, fmt.Sprintf(format, args...))
}

// repairs returns what can be done now. What builds on that shows once it is done.
func (b balancer) repairs(stage cloud.Stage, order provisioner.BalancerOrder, targets []string) (changes []cloud.Change) {
	if stage == cloud.Balancers {
		if changes = b.removals(order); len(changes) > 0 {
			return changes
		}
	}
	for _, l := range cloud.Where(order.Listeners, func(provisioner.Listener) bool { return b.ProvisioningStatus != "ERROR" }) {
		form, check := partsOf(l, b.Provider)
		pool := only(cloud.Where(b.pools, func(p pools.Pool) bool { return p.Name == form.Name }))
		form.ListenerID, check.PoolID = only(cloud.Where(b.listeners, func(has listeners.Listener) bool { return has.ProtocolPort == l.Port })).ID, pool.ID
		switch {
		case stage == cloud.Members:
		case form.ListenerID == "":
			changes = append(changes, b.change(func(ctx context.Context) error {
				return listeners.Create(ctx, b.octavia, listeners.CreateOpts{
					LoadbalancerID: b.ID, Name: strconv.Itoa(l.Port), Protocol: listeners.ProtocolTCP, ProtocolPort: l.Port, TimeoutClientData: new(idleLimit), TimeoutMemberData: new(idleLimit),
				}).Err
			}, "listen on port %d", l.Port))
		case pool.ID == "":
			changes = append(changes, b.change(func(ctx context.Context) error { return pools.Create(ctx, b.octavia, form).Err }, "pass port %d to %d", l.Port, l.Target))
		case pool.MonitorID == "":
			changes = append(changes, b.change(func(ctx context.Context) error { return monitors.Create(ctx, b.octavia, check).Err }, "check the health of port %d", l.Target))
		}
		changes = append(changes, b.aim(pool, l, targets)...)
	}
	return changes
}

// removals drops what is not wanted, and what is in ERROR, which Octavia can only make again.
func (b balancer) removals(order provisioner.BalancerOrder) (changes []cloud.Change) {
	if b.ProvisioningStatus == "ERROR" {
		return []cloud.Change{cloud.Repair(b.remove, "load balancer %s is in ERROR: make it again, with its floating IP", b.Name).Interrupting()}
	}
	why := map[string]string{"ERROR": ", which is in ERROR, and make it again"}
	for _, pool := range b.pools {
		if why[pool.ProvisioningStatus] != "" || len(pool.Listeners) == 0 || !slices.ContainsFunc(order.Listeners, func(l provisioner.Listener) bool {
			form, _ := partsOf(l, b.Provider)
			return pool.Name == form.Name && pool.Protocol == string(form.Protocol)
		}) {
			changes = append(changes, b.change(func(ctx context.Context) error { return pools.Delete(ctx, b.octavia, pool.ID).Err }, "drop the pool %s%s", pool.Name, why[pool.ProvisioningStatus]).Interrupting())
		}
	}
	for _, has := range b.listeners {
		if why[has.ProvisioningStatus] != "" || !slices.ContainsFunc(order.Listeners, func(l provisioner.Listener) bool { return l.Port == has.ProtocolPort }) {
			changes = append(changes, b.change(func(ctx context.Context) error { return listeners.Delete(ctx, b.octavia, has.ID).Err },
				"drop the listener on port %d%s", has.ProtocolPort, why[has.ProvisioningStatus]).Interrupting())
		}
	}
	return changes
}

// aim returns the change, if any, that makes the targets the members of a listener's pool.
func (b balancer) aim(pool pools.Pool, l provisioner.Listener, targets []string) []cloud.Change {
	members, has := []pools.BatchUpdateMemberOpts{}, b.members[pool.ID]
	for _, address := range targets {
		members = append(members, pools.BatchUpdateMemberOpts{Address: address, ProtocolPort: l.Target, SubnetID: &b.VipSubnetID})
	}
	if pool.ID == "" || len(has) == len(targets) && !slices.ContainsFunc(has, func(m pools.Member) bool { return m.ProtocolPort != l.Target || !slices.Contains(targets, m.Address) }) {
		return nil
	}
	return []cloud.Change{b.change(func(ctx context.Context) error { return pools.BatchUpdateMembers(ctx, b.octavia, pool.ID, members).Err }, "aim port %d at %s", l.Port, provisioner.Choices(targets))}
}

func (d *driver) writeBalancers(m *tf.Module) {
	subnet := d.block("subnet").Ref("id")
	for _, order := range d.Cluster.Balancers {
		purpose := string(order.Purpose)
		balancer := d.resource(m, "openstack_lb_loadbalancer_v2", purpose).Set("vip_subnet_id", subnet).Set("loadbalancer_provider", tf.Text(d.config.LoadBalancerProvider))
		m.Balancer(purpose, d.writeAddress(m, d.name(purpose), balancer.Ref("vip_port_id"), balancer.Ref("vip_address")))
		for _, l := range order.Listeners {
			name := []string{d.Cluster.Name, purpose, strconv.Itoa(l.Port)}
			form, check := partsOf(l, d.config.LoadBalancerProvider)
			listener := m.Resource("openstack_lb_listener_v2", name...).Set("loadbalancer_id", balancer.Ref("id")).Set("protocol", tf.Text("TCP")).
				Set("protocol_port", tf.Number(l.Port)).Set("timeout_client_data", tf.Number(idleLimit)).Set("timeout_member_data", tf.Number(idleLimit))
			pool := m.Resource("openstack_lb_pool_v2", name...).Set("name", tf.Text(form.Name)).Set("listener_id", listener.Ref("id")).
				Set("protocol", tf.Text(string(form.Protocol))).Set("lb_method", tf.Text(string(form.LBMethod)))
			m.Resource("openstack_lb_monitor_v2", name...).Set("pool_id", pool.Ref("id")).Set("type", tf.Text(check.Type)).Set("url_path", tf.Text(check.URLPath)).
				Set("delay", tf.Number(check.Delay)).Set("timeout", tf.Number(check.Timeout)).Set("max_retries", tf.Number(check.MaxRetries)).Set("max_retries_down", tf.Number(check.MaxRetriesDown))
			members := m.Resource("openstack_lb_members_v2", name...).Set("pool_id", pool.Ref("id"))
			for _, s := range cloud.Where(d.Machines, func(s provisioner.Machine) bool { return slices.Contains(order.Pools, s.Pool) }) {
				members.Nested("member").Set("address", insideOf(s.Node)).Set("protocol_port", tf.Number(l.Target)).Set("subnet_id", subnet)
			}
		}
	}
}
