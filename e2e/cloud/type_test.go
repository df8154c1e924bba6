package cloud

import (
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/e2e/lab/hetznerapi"
	"github.com/hk/hk/provisioner/hetzner"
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
			c.pools["worker"] = hetzner.Pool{Locations: test.locations}
			c.sellOut(test.soldOut...)
			orders := c.orders("worker", 1)
			orders[0].Type = test.has
			c.equal("the type", c.build(orders)[0].Type, test.want)
		})
	}
}

func TestANamedTypeIsNeverExchanged(t *testing.T) {
	c := newCloud(t)
	c.pools["worker"] = hetzner.Pool{Type: "cx23"}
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
