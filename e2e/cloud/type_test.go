package cloud

import (
	"slices"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/e2e/lab/hetznerapi"
	"github.com/hk/hk/provisioner"
	hetznerconfig "github.com/hk/hk/provisioner/cloud/hetzner/config"
	openstackconfig "github.com/hk/hk/provisioner/cloud/openstack/config"
)

// sellOut has the default locations say that they lack the types.
func (c *cloud) sellOut(types ...string) {
	c.t.Helper()
	for _, serverType := range types {
		for _, location := range []string{"fsn1", "nbg1", "hel1"} {
			c.must(c.lab.SellOut(c.t.Context(), hetznerapi.SoldOut{Location: location, Type: serverType, Announced: true}))
		}
	}
}

func TestAPoolWithoutATypeGetsTheCheapestOnSale(t *testing.T) {
	for name, test := range map[string]struct {
		locations, soldOut []string
		has, want          string
	}{
		"neither Arm nor too small":   {want: "cx23"},
		"sold out":                    {soldOut: []string{"cx23"}, want: "cx33"},
		"two are sold out":            {soldOut: []string{"cx23", "cx33"}, want: "cpx22"},
		"sold elsewhere":              {locations: []string{"ash"}, want: "cpx21"},
		"the pool's own":              {has: "cpx22", want: "cpx22"},
		"no smaller than its own":     {has: "cx33", soldOut: []string{"cx33"}, want: "cx43"},
		"its own architecture":        {has: "cax11", soldOut: []string{"cax11"}, want: "cax21"},
		"its own is no longer listed": {has: "cx11", want: "cx23"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			c.pools["worker"] = &hetznerconfig.Pool{Locations: test.locations}
			c.sellOut(test.soldOut...)
			orders := c.orders("worker", 1)
			orders[0].Type = test.has
			c.equal("the type", c.build(orders)[0].Type, test.want)
		})
	}
}

func TestANamedTypeIsNeverExchanged(t *testing.T) {
	c := newCloud(t)
	c.pools["worker"] = &hetznerconfig.Pool{Type: "cx23"}
	c.sellOut("cx23")
	_, err := c.provider().Quote(t.Context(), c.orders("worker", 1))
	c.fails(err, "cx23 is sold out")
}

func TestHKKeepsTheTypeThatItChose(t *testing.T) {
	o := newOperator(t)
	o.sellOut("cx23")
	o.hk(0, createSix)
	o.must(o.lab.Reset(t.Context()))
	_, _, err := o.console.Server.DeleteWithResult(t.Context(), o.servers()[0])
	o.must(err)
	o.hk(0, createSix)
	o.equal("the types", each(o.servers(), func(s *hcloud.Server) string { return s.ServerType.Name }), "[cx33 cx33 cx33 cx33 cx33 cx33]")
}

func TestHKOrdersNoMasterThatIsTooSmall(t *testing.T) {
	o := newOperator(t)
	o.stops(createSix+" --master-server-type cpx12", "cpx12 is too small", "1 CPU", "a master needs 2")
	o.hk(0, createSix+" --worker-server-type cpx12")
}

func TestHKFallsBackAndThenPlansNoChange(t *testing.T) {
	for said, announced := range map[string]bool{"cx33 in fsn1 with debian-13, 5.49 EUR a month (sold out: cx22, cx23)": true, "cx23 is sold out in fsn1, so it is a cx33 in fsn1, 5.49 EUR": false} {
		t.Run(said, func(t *testing.T) {
			o := newOperator(t)
			for _, location := range []string{"fsn1", "nbg1", "hel1"} {
				o.must(o.lab.SellOut(t.Context(), hetznerapi.SoldOut{Location: location, Type: "cx23", Announced: announced}))
			}
			o.describe("pools: [{name: master, roles: [master], count: 1, hetzner: {types: [cx22, cx23, cx33]}}]")
			_, errOut := o.hk(0, "cluster create"+infrastructure)
			o.mentions(errOut, said)
			o.must(o.lab.Reset(t.Context()))
			o.equal("writes afterwards", o.requests(func() { o.hk(0, "cluster apply"+infrastructure) }).Writes, 0)
		})
	}
}

func TestOnlyNewOrdersNeedAWithdrawnImage(t *testing.T) {
	o := newOperator(t)
	pool := func(keys string) {
		o.describe("pools: [{name: master, roles: [master], count: 1, hetzner: {image: debian-12}}, {name: worker, roles: [worker], " + keys + "}]")
	}
	pool("count: 1, hetzner: {image: debian-12}")
	o.hk(0, "cluster create"+infrastructure)
	o.must(o.lab.WithdrawImage(t.Context(), "debian-12"))
	o.equal("writes", o.requests(func() { o.hk(0, "cluster apply"+infrastructure) }).Writes, 0)

	pool("count: 2, hetzner: {image: debian-12}")
	_, errOut := o.hk(2, "cluster apply"+infrastructure)
	o.mentions(errOut, `no image "debian-12" any more, and its successor is debian-13`)
	pool("count: 2, hetzner: {}")
	_, errOut = o.hk(0, "cluster apply"+infrastructure)
	o.mentions(errOut, "with debian-13", "(debian-12 is withdrawn)")
	o.equal("servers", len(o.servers()), 3)
}

func TestAPoolWithoutAFlavourGetsTheSmallest(t *testing.T) {
	s := newStack(newCloud(t))
	s.pools["worker"] = &openstackconfig.Pool{Image: "debian-13"}
	s.equal("the flavour", s.build(s.orders("worker", 1))[0].Type, "m1.medium")
}

func TestAReplacementStaysInTheZoneOfItsNetwork(t *testing.T) {
	c := newCloud(t)
	c.config.Network = &hetznerconfig.Network{}
	c.pools["worker"] = &hetznerconfig.Pool{Types: []string{"cx23", "cpx21"}, Locations: []string{"fsn1", "ash", "nbg1"}}
	c.must(c.lab.SellOut(t.Context(), hetznerapi.SoldOut{Location: "fsn1", Type: "cx23", Announced: true}))
	orders := c.orders("worker", 1)
	orders[0].Location, orders[0].Movable = "fsn1", true
	c.equal("the location", c.build(orders)[0].Location, "nbg1")
}

func TestABalancerThatTakesAnothersPlaceMustReachItsServers(t *testing.T) {
	c := newCloud(t)
	c.pools["worker"] = &hetznerconfig.Pool{Locations: []string{"ash"}}
	c.build(slices.Concat(c.orders("master", 1), c.orders("worker", 1)))
	c.cluster.Balancers = []provisioner.BalancerOrder{{Purpose: provisioner.ForAPI, Location: "fsn1", Pools: []string{"master"}}}
	_, err := c.provider().Balance(t.Context())
	c.must(err)
	c.cluster.Balancers = []provisioner.BalancerOrder{{Purpose: provisioner.ForIngress, Location: "fsn1", Pools: []string{"worker"}}}
	c.refused(c.observe().Blocker, "cannot reach servers")
}
