package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/e2e/lab/hetznerapi"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud/hetzner"
	hetznerconfig "github.com/hk/hk/provisioner/cloud/hetzner/config"
)

func TestLostRepliesMakeNoDuplicates(t *testing.T) {
	c := newCloud(t)
	for _, kind := range []string{"servers", "firewalls", "placement_groups", "ssh_keys"} {
		c.inject(hetznerapi.Fault{Request: "POST /" + kind, Times: 2, Lose: true})
		c.inject(hetznerapi.Fault{Request: "DELETE /" + kind + "/*", Times: 1, Lose: true})
	}
	c.must(c.lab.SlowActions(t.Context(), 400*time.Millisecond))
	for _, m := range c.build(c.orders("worker", 2)) {
		running, _ := c.hosts.Running(m.Node)
		c.equal("running when Create returns", running && m.Running, true)
	}
	c.equal("servers, key, firewall and group", len(census(c)), 5)
	c.demolish()
}

func TestLostReplyFollowedByAnotherError(t *testing.T) {
	for _, code := range []string{"resource_limit_exceeded", "resource_unavailable"} {
		t.Run(code, func(t *testing.T) {
			c := newCloud(t)
			c.inject(hetznerapi.Fault{Request: "POST /servers", Times: 1, Lose: true})
			c.inject(hetznerapi.Fault{Request: "POST /servers", Code: code})
			machines := c.build(c.orders("worker", 1))
			c.equal("observed", c.observe().Machines, machines)
		})
	}
}

func TestRateLimitIsWaitedOutVisibly(t *testing.T) {
	c := newCloud(t)
	orders := c.orders("worker", 1)
	p := c.prepared(orders)
	c.inject(hetznerapi.Fault{Request: "POST /servers", Times: 1, Code: "rate_limit_exceeded"})
	c.inject(hetznerapi.Fault{Request: "GET /actions", Times: 1, Code: "rate_limit_exceeded"})
	out := c.create(p, orders)
	c.must(out.errs[0])
	c.mentions(out.said, "rate limit is used up", "to create server shop-worker-01", "to list actions")
}

func TestEmptyRateLimitRefills(t *testing.T) {
	c := newCloud(t)
	c.must(c.lab.SetRateRemaining(t.Context(), 2))
	if n := c.requests(func() { c.observe() }); n.Total > 8 {
		t.Errorf("four lists took %d requests", n.Total)
	}
}

func TestRetriesAreBoundedAndOnlyForPassingErrors(t *testing.T) {
	for code, tries := range map[string]int{
		"server_error": 8, "maintenance": 8, "bad_gateway": 8, "timeout": 8,
		"locked": 20, "conflict": 20, "rate_limit_exceeded": 60,
		"invalid_input": 1, "resource_locked": 1, "deprecated_api_endpoint": 1,
	} {
		t.Run(code, func(t *testing.T) {
			c := newCloud(t)
			c.inject(hetznerapi.Fault{Code: code})
			n := c.requests(func() {
				c.inFakeTime(func(c *cloud) { c.fails(hetzner.CheckToken(c.t.Context(), c.account), code) })
			})
			c.equal("requests", n.Total, tries)
		})
	}
}

func TestQuotaAtTheFourthOfSix(t *testing.T) {
	for _, then := range []string{"resume", "delete"} {
		t.Run(then, func(t *testing.T) {
			c := newCloud(t)
			c.must(c.lab.SetServerQuota(t.Context(), 3))
			orders := c.orders("worker", 6)
			failures := slices.DeleteFunc(c.create(c.prepared(orders), orders).errs, func(err error) bool { return err == nil })
			c.equal("failures", len(failures), 3)
			c.fails(errors.Join(failures...), "quota is used up", "server_limit")
			c.equal("billed", each(c.observe().Machines, func(m provisioner.Machine) int64 { return m.Monthly.Cents }), "[349 349 349]")

			if then == "resume" {
				c.must(c.lab.Reset(t.Context()))
				c.build(orders)
				c.equal("servers", len(c.servers()), 6)
			}
			c.demolish()
		})
	}
}

func TestSoldOutLocation(t *testing.T) {
	for _, announced := range []bool{false, true} {
		t.Run(fmt.Sprint("announced=", announced), func(t *testing.T) {
			c := newCloud(t)
			c.pools["worker"] = &hetznerconfig.Pool{Locations: []string{"fsn1", "hel1"}}
			c.must(c.lab.SellOut(t.Context(), hetznerapi.SoldOut{Location: "fsn1", Announced: announced}))
			orders := c.orders("worker", 3)
			out := c.create(c.prepared(orders[:2]), orders[:2])
			c.must(errors.Join(out.errs...))
			c.equal("locations", locations(out.machines), "[hel1 hel1]")
			c.equal("tried fsn1", strings.Contains(out.said, "cx23 is sold out in fsn1"), !announced)

			orders[2].Location = "fsn1"
			_, err := c.provider().Quote(t.Context(), orders[2:])
			if !announced {
				c.must(err)
				err = c.create(c.prepared(orders[2:]), orders[2:]).errs[0]
			}
			c.fails(err, " is sold out in fsn1")
			c.equal("servers", len(c.servers()), 2)

			orders[2].Movable = true
			c.equal("one that may move", locations(c.build(orders[2:])), "[hel1]")
		})
	}
}

func TestActionThatFindsNoRoomMovesOn(t *testing.T) {
	c := newCloud(t)
	c.must(c.lab.FailCreate(t.Context(), hetznerapi.CreateFailure{Code: "resource_unavailable", Remains: true}))
	c.equal("location", locations(c.build(c.orders("worker", 1))), "[nbg1]")
	c.equal("servers", len(c.servers()), 1)
}

func TestFailedCreateActionIsReportedAndRecovered(t *testing.T) {
	for name, test := range map[string]struct{ remains, lost bool }{
		"server vanishes": {}, "server remains": {remains: true}, "and the reply is lost": {remains: true, lost: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			c.must(c.lab.FailCreate(t.Context(), hetznerapi.CreateFailure{Remains: test.remains}))
			if test.lost {
				c.inject(hetznerapi.Fault{Request: "POST /servers", Times: 1, Lose: true})
			}
			orders := c.orders("worker", 1)
			p := c.prepared(orders)
			c.fails(c.create(p, orders).errs[0], "create_server failed", "injected failure", "action_failed")
			c.equal("servers billed", len(c.servers()), 0)

			out := c.create(p, orders)
			c.must(out.errs[0])
			c.equal("observed", c.observe().Machines, out.machines)
		})
	}
}

// interrupt stops a Create as soon as its server has been ordered.
func interrupt(c *cloud, orders []provisioner.Order) {
	ctx, cancel := context.WithCancel(c.t.Context())
	defer cancel()
	_, err := c.prepared(orders).Create(ctx, orders[0], func(message string) {
		if strings.HasPrefix(message, "waiting for server") {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		c.t.Fatalf("got %v, want an interruption", err)
	}
}

func TestInterruptedCreateIsResumed(t *testing.T) {
	c := newCloud(t)
	c.must(c.lab.SlowActions(t.Context(), 500*time.Millisecond))
	orders := c.orders("worker", 1)
	interrupt(c, orders)
	first := orders[0].HostKey
	orders[0].HostKey = fingerprint("of the second run")

	machines := c.build(orders)
	c.equal("host key", machines[0].HostKey, first)
	c.equal("observed", c.observe().Machines, machines)
}

func TestDeadServerOfAnInterruptedRunIsReplaced(t *testing.T) {
	c := newCloud(t)
	c.must(c.lab.FailCreate(t.Context(), hetznerapi.CreateFailure{Remains: true}))
	orders := c.orders("worker", 1)
	interrupt(c, orders)
	dead := c.observe().Machines[0]

	out := c.create(c.prepared(orders), orders)
	c.must(out.errs[0])
	c.mentions(out.said, "injected failure")
	if dead.Running || out.machines[0].ID == dead.ID {
		t.Errorf("%+v was taken for good", dead)
	}
	c.equal("it has a placement group", c.servers()[0].PlacementGroup != nil, true)
	c.equal("observed", c.observe().Machines, out.machines)
}

func TestDeadServerThatCannotBeDeletedIsNamed(t *testing.T) {
	c := newCloud(t)
	c.must(c.lab.FailCreate(t.Context(), hetznerapi.CreateFailure{Code: "placement_error", Remains: true}))
	c.inject(hetznerapi.Fault{Request: "DELETE /servers/*", Code: "resource_locked"})
	orders := c.orders("worker", 1)
	c.fails(c.create(c.prepared(orders), orders).errs[0], "placement_error", "may still be billed")
}

func TestActionThatNeverEndsIsGivenUp(t *testing.T) {
	c := newCloud(t)
	c.config.Firewall.Mode = "ignore"
	c.must(c.lab.SlowActions(t.Context(), time.Hour))
	c.inFakeTime(func(c *cloud) {
		orders := c.orders("worker", 1)
		c.fails(c.create(c.prepared(orders), orders).errs[0], "gave up after 10m0s", "create_server")
	})
	c.equal("servers, since it may yet start", len(c.servers()), 1)
}

func TestTokens(t *testing.T) {
	c := newCloud(t)
	c.must(hetzner.CheckToken(t.Context(), c.account))
	for bad, words := range map[string]string{
		"canary-but-wrong": "does not accept", "": "no Hetzner API token", token + "\n": "line break",
	} {
		c.account.Token = bad
		c.refused(hetzner.CheckToken(t.Context(), c.account), words)
		_, err := c.provider().Observe(t.Context(), nil)
		c.refused(err, words)
	}

	c.account.Token = hetznerapi.ReadOnly(token)
	orders := c.orders("worker", 1)
	p := c.provider()
	_, err := p.Quote(t.Context(), orders)
	c.must(err)
	c.refused(p.Prepare(t.Context(), orders), "read-only", "Read & Write")
	c.equal("project", census(c), "[]")
}
