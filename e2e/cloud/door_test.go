package cloud

import (
	"strconv"
	"testing"

	"github.com/hk/hk/provisioner"
)

func TestTemporarySSHOpensForSomeServersAlone(t *testing.T) {
	c := newCloud(t)
	c.cluster.TemporarySSH, c.cluster.Firewall = c.cluster.Firewall, c.cluster.Firewall[1:]
	orders := c.orders("worker", 2)
	orders[0].Open = true
	machines := c.build(orders)
	check := func(first, second bool) {
		t.Helper()
		inventory := c.observe()
		open := map[string]bool{}
		for _, m := range inventory.Machines {
			open[m.ID] = m.Open
		}
		c.equal("open, closed and drift", []any{open[machines[0].ID], open[machines[1].ID], inventory.Closed, len(inventory.Drift)}, []any{first, second, true, 0})
	}
	check(true, false)
	for range 2 {
		c.must(c.provider().AllowSSH(t.Context(), ids(machines), true))
		check(true, true)
	}
	for range 2 {
		c.must(c.provider().AllowSSH(t.Context(), ids(machines[:1]), false))
		check(false, true)
	}

	foreign := provisioner.Machine{ID: strconv.FormatInt(c.foreignServer("theirs", nil).ID, 10)}
	c.refused(c.provider().AllowSSH(t.Context(), []string{foreign.ID}, true), "will not touch")
	c.refused(c.provider().PowerCycle(t.Context(), foreign.ID), "will not touch")
	c.must(c.provider().PowerCycle(t.Context(), machines[0].ID))
	c.demolish()
	c.equal("what is left", len(c.observe().Shared), 0)
}
