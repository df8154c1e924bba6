package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/iaas"
	"github.com/hk/hk/provisioner"
)

// forEachRegion is forEachProvider for the tests that look at what a cloud's backend is told to carry.
func forEachRegion(t *testing.T, test func(contract, *region)) {
	t.Parallel()
	for name := range regionalClouds {
		t.Run(name, func(t *testing.T) { test(oneRegion(t, name)) })
	}
}

func (c contract) inventory() provisioner.Inventory {
	c.t.Helper()
	inv, err := c.run().Observe(c.t.Context(), nil)
	c.must(err)
	return inv
}

// balance changes the cluster's load balancers, and reports whether the plan said that this cuts connections.
func (c contract) balance(orders ...provisioner.BalancerOrder) (interrupts bool) {
	c.t.Helper()
	c.cluster.Balancers = orders
	planned := c.inventory().Balancing
	_, err := c.run().Balance(c.t.Context())
	c.must(err)
	inv := c.inventory()
	c.equal("planned, and then the balancers, their drift and the firewall's", []any{len(planned) > 0, len(inv.Balancers), inv.Balancing, inv.Drift}, []any{true, len(orders), "[]", "[]"})
	return slices.ContainsFunc(planned, func(change provisioner.Change) bool { return change.Interrupts || change.Removes })
}

func TestBalancersFollowTheFileAndTheServers(t *testing.T) {
	forEachRegion(t, func(c contract, r *region) {
		ctx, machines := c.t.Context(), c.build(2)
		clean, api := len(c.census()), c.cluster.Balancers[0]
		ingress := provisioner.BalancerOrder{Purpose: provisioner.ForIngress, Pools: []string{"master", "worker"}, Listeners: []provisioner.Listener{{Port: 80, Target: 30080}, {Port: 443, Target: 30443}}}
		c.equal("a new balancer interrupts", c.balance(api, ingress), false)
		c.equal("forwarded", r.backend.Forwarded(), "[443>30443:3 6443>6443:2 80>30080:3]")
		for _, b := range c.inventory().Balancers {
			c.equal("its node port is open to it", b.Purpose == provisioner.ForAPI || r.backend.Admits(b.Source.Addr().Next(), machines[2].Private.Addr(), 30080), true)
		}

		c.must(errors.Join(c.run().Withdraw(ctx, machines[0].ID), c.run().Delete(ctx, machines[2].ID)))
		c.equal("without one master and the worker", r.backend.Forwarded(), "[443>30443:1 6443>6443:1 80>30080:1]")
		c.must(c.run().Reinstate(ctx, machines[0].ID, "master"))
		orders := c.orders("worker", 1)
		out := c.create(c.ready(orders), orders)
		c.must(out.errs[0])
		c.equal("with both again", r.backend.Forwarded(), "[443>30443:3 6443>6443:2 80>30080:3]")

		ingress.Listeners = []provisioner.Listener{{Port: 80, Target: 31080}}
		c.equal("other ports interrupt", c.balance(api, ingress), true)
		c.equal("forwarded", r.backend.Forwarded(), "[6443>6443:2 80>31080:3]")
		c.equal("a removal interrupts", c.balance(api), true)
		c.equal("forwarded", r.backend.Forwarded(), "[6443>6443:2]")
		c.must(c.run().Prepare(ctx, nil))
		c.equal("no more is left than the tag of a withdrawal", len(c.census())-clean <= 1, true)
		c.demolish(append(machines[:2], out.machines...))
		c.equal("what is left", c.census(), "[]")
	})
}

func TestAServerMayGoWhileItsBalancerIsChanged(t *testing.T) {
	for name, update := range map[string]func(context.Context, provisioner.Provider, string) error{
		"Reinstate": func(ctx context.Context, p provisioner.Provider, id string) error {
			return p.Reinstate(ctx, id, "master")
		},
		"Balance": func(ctx context.Context, p provisioner.Provider, _ string) error {
			_, err := p.Balance(ctx)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachRegion(t, func(c contract, r *region) {
				ctx, unbalanced := c.t.Context(), c.cluster
				unbalanced.Balancers = nil
				for before, reached := 1, true; reached; before++ {
					// The second master is to serve, and no balancer has it yet.
					machines, other := c.build(2), c.open(unbalanced, &http.Client{Transport: c.wire})
					c.must(errors.Join(c.run().Withdraw(ctx, machines[1].ID), other.Reinstate(ctx, machines[1].ID, "master")))
					var requests int
					var deleted error
					p := c.open(c.cluster, &http.Client{Transport: &wire{sent: map[string]int{}, meddle: func(string, int) int {
						if requests++; requests == before {
							deleted = other.Delete(ctx, machines[1].ID)
						}
						return 0
					}}})
					if err := update(ctx, p, machines[0].ID); err != nil || deleted != nil {
						c.t.Fatalf("deleted before request %d: %v", before, errors.Join(err, deleted))
					}
					reached = requests >= before
					c.equal("a master is still served", slices.Contains([]string{"[6443>6443:1]", "[6443>6443:2]"}, fmt.Sprint(r.backend.Forwarded())), true)
					// A deletion in the same run would now have its own turn at the balancers.
					c.must(update(ctx, c.run(), machines[0].ID))
					c.equal("forwarded", r.backend.Forwarded(), map[bool]string{true: "[6443>6443:1]", false: "[6443>6443:2]"}[reached])
				}
			})
		})
	}
}

func TestATargetThatAWSStillListsIsTriedAgain(t *testing.T) {
	c, r := oneRegion(t, "aws")
	master := c.build(1)[0].ID
	c.must(c.run().Withdraw(t.Context(), master))
	refused := false
	c.wire = &wire{sent: map[string]int{}, body: "<ErrorResponse><Error><Code>InvalidTarget</Code><Message>not running</Message></Error></ErrorResponse>"}
	c.wire.meddle = func(string, int) int {
		for request := range c.wire.sent {
			if !refused && strings.Contains(request, "Action=RegisterTargets") {
				refused = true
				return http.StatusBadRequest
			}
		}
		return 0
	}
	c.must(c.run().Reinstate(t.Context(), master, "master"))
	c.equal("refused, and forwarded", []any{refused, r.backend.Forwarded()}, "[true [6443>6443:1]]")
}

func TestTheFirewallClosesAndTheTemporaryRuleOpens(t *testing.T) {
	forEachRegion(t, func(c contract, r *region) {
		ctx, stranger, office := c.t.Context(), netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("198.51.100.7")
		c.cluster.TemporarySSH = []provisioner.Rule{c.cluster.Firewall[0]}
		machines := c.build(1)
		reach := func(from netip.Addr, m provisioner.Machine) bool { return r.backend.Admits(from, m.Private.Addr(), 22) }
		c.equal("SSH, another port, and closed", []bool{reach(stranger, machines[0]), r.backend.Admits(stranger, machines[0].Private.Addr(), 10250), c.inventory().Closed}, "[true false false]")

		c.cluster.Firewall[0].Sources = prefixes("198.51.100.0/24")
		c.equal("drift", len(c.inventory().Drift) > 0, true)
		c.must(c.run().Prepare(ctx, nil))
		c.equal("the stranger, the office, and closed", []bool{reach(stranger, machines[0]), reach(office, machines[0]), c.inventory().Closed}, "[false true true]")
		for _, open := range []bool{true, false} {
			c.must(c.run().AllowSSH(ctx, ids(machines[:1]), open))
			c.equal("the first, the second, and as observed", []bool{reach(stranger, machines[0]), reach(stranger, machines[1]), c.inventory().Machines[0].Open}, []bool{open, false, open})
			c.settled(machines)
		}

		orders := c.orders("worker", 2)[1:]
		orders[0].Open = true
		out := c.create(c.ready(orders), orders)
		c.must(out.errs[0])
		c.equal("one that is ordered open", []bool{reach(stranger, out.machines[0]), out.machines[0].Open}, "[true true]")
		c.demolish(append(machines, out.machines...))
		c.equal("what is left", c.census(), "[]")
	})
}

func TestTheUsersOwnNetworkIsUsedAndStays(t *testing.T) {
	forEachRegion(t, func(c contract, r *region) {
		orders, own := c.orders("worker", 1), netip.MustParsePrefix(iaas.OwnRange)
		r.settings.Network = r.ownNetwork + "-absent"
		_, err := c.run().Quote(c.t.Context(), orders)
		c.refused(err, "own-absent")

		r.settings.Network, c.cluster.Ranges = r.ownNetwork, prefixes("192.168.0.0/16")
		_, err = c.run().Quote(c.t.Context(), orders)
		c.refused(err, iaas.OwnRange, "overlaps")

		c.cluster.Ranges = nil
		for range 2 {
			machines := c.build(1)
			c.settled(machines)
			c.equal("in the user's range", own.Contains(machines[0].Private.Addr()), true)
			c.demolish(machines)
			c.equal("what is left", c.census(), "[]")
		}
	})
}

func TestWhatADestroyedServerLeavesIsDrift(t *testing.T) {
	forEachRegion(t, func(c contract, r *region) {
		machines := c.build(1)
		c.must(r.backend.Destroy(c.t.Context(), machines[1].Node))
		inv, err := c.run().Observe(c.t.Context(), ids(machines))
		c.must(errors.Join(err, c.run().Prepare(c.t.Context(), nil)))
		c.equal("gone", inv.Gone, ids(machines[1:]))
		c.settled(machines[:1])
		for _, left := range c.census() {
			c.equal(left+" is billed for it", left[:3] != "tag" && strings.HasSuffix(left, machines[1].Node), false)
		}
	})
}

func TestEveryServerAndSpotServerHasItsPrice(t *testing.T) {
	want := map[string]string{
		"s-2vcpu-4gb":  "[24.00 USD]",
		"DEV1-M":       "[22.19 EUR]",           // 14.74, an address for 3.65, and 40 GB for 3.80
		"c6a.large":    "[71.19 USD 39.32 USD]", // 63.73 or half of that, 3.65 and 3.81
		"e2-medium":    "[39.96 USD 18.52 USD]", // one core and 4 GiB for 31.51 or 10.07, 3.65 and 4.80
		"Standard_B2s": "[49.92 USD 23.64 USD]", // 35.04 or a quarter of that, 3.65, and a disk of 64 GiB for 11.23
	}
	forEachRegion(t, func(c contract, r *region) {
		orders := c.orders("worker", 2)
		orders[1].Interruptible = true
		quotes, err := c.run().Quote(c.t.Context(), orders)
		if err != nil {
			quotes, err = c.run().Quote(c.t.Context(), orders[:1])
		}
		c.must(err)
		c.equal("the default type and its prices", []any{quotes[0].Type, each(quotes, func(q provisioner.Quote) provisioner.Price { return q.Monthly })}, []any{r.first, want[r.first]})
	})
}

// A run is killed after each of its writes in turn. The next must finish the job, or else delete what there is.
func TestAnInterruptedCreationResumesOrGoes(t *testing.T) {
	forEachRegion(t, func(c contract, r *region) {
		machines := c.build(1)
		clean := len(c.census())
		c.demolish(machines)
		for after, finished := 1, false; !finished; after += 1 + after/6 {
			before, err := r.controls.Writes(c.t.Context())
			c.must(err)
			whole := c.wire
			c.wire = &wire{sent: map[string]int{}, meddle: func(string, int) int {
				writes, _ := r.controls.Writes(c.t.Context())
				return map[bool]int{true: http.StatusTeapot}[writes-before >= after]
			}}
			p, orders := c.run(), slices.Concat(c.orders("master", 1), c.orders("worker", 1))
			for i := range orders {
				orders[i].HostKey = fingerprint(orders[i].Node + " in the run that is killed")
			}
			if _, err = p.Quote(c.t.Context(), orders); err == nil && p.Prepare(c.t.Context(), orders) == nil {
				c.create(p, orders)
				_, err = p.Balance(c.t.Context())
				finished = err == nil
			}
			c.wire = whole
			for range 3 { // by the next run, the lists have caught up
				machines = c.inventory().Machines
			}
			if after%2 == 0 {
				machines = c.build(1)
				c.settled(machines)
				c.equal("no more than after a whole run, but for the tag of a host key", len(c.census())-clean <= 1, true)
			}
			c.demolish(machines)
			c.equal("what is left", c.census(), "[]")
		}
	})
}

func oneRegion(t *testing.T, name string) (contract, *region) {
	c := newCloud(t)
	c.cluster.Balancers = []provisioner.BalancerOrder{{Purpose: provisioner.ForAPI, Pools: []string{"master"}, Listeners: []provisioner.Listener{{Port: 6443, Target: 6443, ReadyPath: "/readyz"}}}}
	r := newRegion(c, name, httptest.NewServer)
	return contract{c, r.party(), &wire{sent: map[string]int{}}}, r
}

func TestAServerWhosePowerIsUnknownIsNotOff(t *testing.T) {
	c, r := oneRegion(t, "azure")
	c.build(1)
	r.befall(func(f *iaas.Faults) { f.Unsure = true })
	m := c.inventory().Machines[0]
	c.equal("running, and uncertain", []bool{m.Running, m.Uncertain}, "[false true]")
}

func TestAZoneThatCannotBeListedIsNotEmpty(t *testing.T) {
	c, r := oneRegion(t, "gce")
	c.build(1)
	r.befall(func(f *iaas.Faults) { f.Unsure = true })
	c.fails(c.run().Destroy(t.Context()), "cannot reach", "europe-west3-a")
}

func TestADropletWithAGPUIsListed(t *testing.T) {
	c, r := oneRegion(t, "digitalocean")
	r.pools["worker"].SetServers(provisioner.Servers{Types: []string{"gpu-4000adax1-20gb"}})
	c.settled(c.build(1))
}

func TestAKeyThatTheCloudDoesNotTakeIsRefused(t *testing.T) {
	for _, name := range []string{"aws", "azure"} {
		t.Run(name, func(t *testing.T) {
			c, _ := oneRegion(t, name)
			c.cluster.AuthorizedKey = "ecdsa-sha2-nistp256 AAAA"
			_, err := c.run().Quote(t.Context(), c.orders("worker", 1))
			c.refused(err, "only Ed25519 and RSA")
		})
	}
}

func TestAFullSecurityGroupCanSwapItsSources(t *testing.T) {
	c, _ := oneRegion(t, "aws")
	for _, network := range []byte{100, 101} {
		c.cluster.Firewall[0].Sources = nil
		for host := range byte(40) {
			c.cluster.Firewall[0].Sources = append(c.cluster.Firewall[0].Sources, netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 51, network, host}), 32))
		}
		c.settled(c.build(1))
	}
}
