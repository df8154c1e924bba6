package cloud

import (
	"net"
	"strconv"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/e2e/lab/hetznerapi"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud/hetzner"
)

// census names everything in the project.
func census(c *cloud) []string {
	ctx := c.t.Context()
	names := each(c.servers(), func(r *hcloud.Server) string { return r.Name })
	keys, err := c.console.SSHKey.All(ctx)
	c.must(err)
	names = append(names, each(keys, func(r *hcloud.SSHKey) string { return r.Name })...)
	firewalls, err := c.console.Firewall.All(ctx)
	c.must(err)
	names = append(names, each(firewalls, func(r *hcloud.Firewall) string { return r.Name })...)
	groups, err := c.console.PlacementGroup.All(ctx)
	c.must(err)
	names = append(names, each(groups, func(r *hcloud.PlacementGroup) string { return r.Name })...)
	networks, err := c.console.Network.All(ctx)
	c.must(err)
	return append(names, each(networks, func(r *hcloud.Network) string { return r.Name })...)
}

func TestDeleteLeavesOtherPeoplesThings(t *testing.T) {
	c := newCloud(t)
	ctx := t.Context()
	namesake := map[string]string{"hk/cluster": "shop", "hk/id": "fedcba9876543210", "hk/pool": "worker"}
	foreign := c.foreignServer("shop-worker-09", namesake)
	c.foreignServer("database", nil)
	_, _, err := c.console.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{Name: "laptop", PublicKey: c.cluster.AuthorizedKey + " me@laptop"})
	c.must(err)
	_, _, err = c.console.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: "shop", Labels: namesake})
	c.must(err)
	_, _, err = c.console.PlacementGroup.Create(ctx, hcloud.PlacementGroupCreateOpts{Name: "shop", Labels: namesake, Type: hcloud.PlacementGroupTypeSpread})
	c.must(err)
	_, _, err = c.console.Network.Create(ctx, hcloud.NetworkCreateOpts{Name: "shop", IPRange: &net.IPNet{IP: net.IP{10, 0, 0, 0}, Mask: net.CIDRMask(16, 32)}})
	c.must(err)
	before := census(c)

	c.build(c.orders("worker", 2))
	c.equal("shared, without the reused key", kinds(c.observe().Shared), "[placement group firewall]")
	id := strconv.FormatInt(foreign.ID, 10)
	c.refused(c.provider().Delete(ctx, id), "shop-worker-09", "will not touch")
	c.refused(c.provider().PublishHostKey(ctx, provisioner.Machine{ID: id}, fingerprint("x")), "will not touch")
	c.fails(c.provider().Destroy(ctx), "still has servers", "shop-worker-01, shop-worker-02")

	nameOnly := hetzner.New(c.account, provisioner.Cluster{Name: "shop"}, c.config, nil)
	found, err := nameOnly.Find(ctx)
	c.must(err)
	c.equal("clusters named shop", found, "[0123456789abcdef fedcba9876543210]")
	c.fails(nameOnly.Destroy(ctx), "no id")

	c.demolish()
	c.equal("project", census(c), before)
}

func TestAnotherProjectShowsNothingShared(t *testing.T) {
	for _, mode := range []string{"managed", "ignore"} {
		t.Run(mode, func(t *testing.T) {
			c := newCloud(t)
			c.config.Firewall.Mode = mode
			machines := c.build(c.orders("master", 2))
			c.must(c.provider().MarkEstablished(t.Context()))

			c.account.Token = otherToken
			inv := c.observe(ids(machines)...)
			c.equal("gone in the wrong project", inv.Gone, ids(machines))
			c.equal("shared in the wrong project", inv.Shared, "[]")

			// The right project looks different, even when every server is gone.
			c.account.Token = token
			c.deleteMachines()
			if inv = c.observe(ids(machines)...); len(inv.Gone) != 2 || len(inv.Shared) < 2 || !inv.Established {
				t.Errorf("in the right project: %+v", inv)
			}
		})
	}
}

func TestEstablishedSurvivesTheFirewall(t *testing.T) {
	c := newCloud(t)
	c.build(c.orders("master", 1))
	c.equal("established at first", c.observe().Established, false)
	c.must(c.provider().MarkEstablished(t.Context()))
	again := c.requests(func() { c.must(c.provider().MarkEstablished(t.Context())) })
	c.equal("writes to mark it again", again.Writes, 0)

	c.deleteMachines()
	_, err := c.console.Firewall.Delete(t.Context(), onlyFirewall(c))
	c.must(err)
	c.equal("established without a firewall", c.observe().Established, true)
	c.must(c.provider().Prepare(t.Context(), nil))
	c.equal("the new firewall's label", onlyFirewall(c).Labels["hk/established"], "true")
}

func TestEstablishedWithNothingShared(t *testing.T) {
	c := newCloud(t)
	c.config.Firewall.Mode = "ignore"
	c.inject(hetznerapi.Fault{Request: "POST /placement_groups", Code: "resource_limit_exceeded"})
	m := c.build(c.orders("master", 1))[0]
	c.must(c.provider().MarkEstablished(t.Context()))
	inv := c.observe()
	c.equal("established", inv.Established, true)
	c.equal("the machine's other labels", inv.Machines[0], m)
}

func TestTakenNameIsAConflict(t *testing.T) {
	for name, labels := range map[string]map[string]string{
		"unlabelled":        nil,
		"another cluster's": {"hk/cluster": "shop", "hk/id": "other", "hk/node": "shop-worker-01"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			orders := c.orders("worker", 1)
			early := c.prepared(orders)
			c.foreignServer("shop-worker-01", labels)

			_, err := c.provider().Quote(t.Context(), orders)
			c.refused(err, "shop-worker-01 is taken")
			c.fails(c.create(early, orders).errs[0], "not this cluster's")
			c.equal("machines", c.observe().Machines, "[]")
			c.equal("its labels", c.servers()[0].Labels, labels)
		})
	}
}

func TestKnownServerWithoutItsLabelIsNotGone(t *testing.T) {
	c := newCloud(t)
	machines := c.build(c.orders("master", 1))
	_, _, err := c.console.Server.Update(t.Context(), c.server(machines[0]), hcloud.ServerUpdateOpts{Labels: map[string]string{}})
	c.must(err)
	_, err = c.provider().Observe(t.Context(), ids(machines))
	c.refused(err, "hk/id=0123456789abcdef", "put the label back")

	c.inject(hetznerapi.Fault{Request: "GET /servers/*", Code: "resource_locked"})
	_, err = c.provider().Observe(t.Context(), ids(machines))
	c.fails(err, "resource_locked")
}

func TestRenamedServerIsStillItsNode(t *testing.T) {
	c := newCloud(t)
	orders := c.orders("master", 1)
	machines := c.build(orders)
	_, _, err := c.console.Server.Update(t.Context(), c.server(machines[0]), hcloud.ServerUpdateOpts{Name: "pet"})
	c.must(err)
	c.equal("built again", c.build(orders), machines)
	c.demolish()
}

func TestKeySharedByTwoClusters(t *testing.T) {
	first := newCloud(t)
	first.build(first.orders("worker", 1))
	second := *first
	second.cluster.Name, second.cluster.ID = "blog", "fedcba9876543210"
	orders := second.orders("worker", 3)
	second.build(orders[:1])
	p := second.prepared(orders[1:])

	first.demolish()
	second.equal("drift without the key", second.observe().Drift, "[]")
	for i, err := range second.create(p, orders[1:]).errs {
		second.must(err)
		host, _ := second.hosts.Machine(orders[i+1].Node)
		second.equal("keys", host.Host.AuthorizedKeys, []string{second.cluster.AuthorizedKey})
	}
	second.demolish()
	second.equal("project", census(&second), "[]")
}

func TestLeftoversOfControllers(t *testing.T) {
	c := newCloud(t)
	machines := c.build(c.orders("worker", 2))
	ours, theirs := c.server(machines[0]), c.foreignServer("database", nil)
	hks := map[string]string{"hk/id": c.cluster.ID}
	for _, v := range []hcloud.VolumeCreateOpts{
		{Name: "pvc", Server: ours}, {Name: "theirs", Server: theirs},
		{Name: "hks", Server: ours, Labels: hks}, {Name: "loose", Location: ours.Location},
	} {
		v.Size = 10
		_, _, err := c.console.Volume.Create(t.Context(), v)
		c.must(err)
	}
	at := func(s *hcloud.Server) []hcloud.LoadBalancerCreateOptsTarget {
		return []hcloud.LoadBalancerCreateOptsTarget{{Type: "server", Server: hcloud.LoadBalancerCreateOptsTargetServer{Server: s}}}
	}
	for _, b := range []hcloud.LoadBalancerCreateOpts{
		{Name: "service", Targets: at(ours)}, {Name: "theirs", Targets: at(theirs)}, {Name: "hks", Targets: at(ours), Labels: hks},
		{Name: "by-label", Targets: []hcloud.LoadBalancerCreateOptsTarget{{
			Type: "label_selector", LabelSelector: hcloud.LoadBalancerCreateOptsTargetLabelSelector{Selector: "hk/pool=worker"},
		}}},
	} {
		b.LoadBalancerType = &hcloud.LoadBalancerType{Name: "lb11"}
		_, _, err := c.console.LoadBalancer.Create(t.Context(), b)
		c.must(err)
	}

	left, err := c.provider().Leftovers(t.Context(), ids(machines))
	c.must(err)
	c.equal("leftovers", each(left, func(r provisioner.Resource) string { return r.Kind + ":" + r.Name }),
		"[volume:pvc load balancer:service load balancer:by-label]")
	c.demolish()
	volumes, err := c.console.Volume.All(t.Context())
	c.must(err)
	c.equal("volumes afterwards", len(volumes), 4)
}

func TestProtectedServerStays(t *testing.T) {
	c := newCloud(t)
	m := c.build(c.orders("master", 1))[0]
	_, _, err := c.console.Server.ChangeProtection(t.Context(), c.server(m), hcloud.ServerChangeProtectionOpts{Delete: new(true), Rebuild: new(true)})
	c.must(err)
	c.fails(c.provider().Delete(t.Context(), m.ID), "lift its protection")
	c.equal("servers", len(c.servers()), 1)
}
