package cloud

import (
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/e2e/lab/hetznerapi"
	hetznerconfig "github.com/hk/hk/provisioner/cloud/hetzner/config"
)

func onlyFirewall(c *cloud) *hcloud.Firewall {
	c.t.Helper()
	all, err := c.console.Firewall.All(c.t.Context())
	if err != nil || len(all) != 1 {
		c.t.Fatalf("got %d firewalls and %v, want one", len(all), err)
	}
	return all[0]
}

func asResource(s *hcloud.Server) []hcloud.FirewallResource {
	return []hcloud.FirewallResource{{Type: "server", Server: &hcloud.FirewallResourceServer{ID: s.ID}}}
}

func allow(c *cloud, protocol hcloud.FirewallRuleProtocol, port string, sources ...string) hcloud.FirewallRule {
	rule := hcloud.FirewallRule{Direction: "in", Protocol: protocol}
	if port != "" {
		rule.Port = &port
	}
	for _, source := range sources {
		_, network, err := net.ParseCIDR(source)
		c.must(err)
		rule.SourceIPs = append(rule.SourceIPs, *network)
	}
	return rule
}

func setRules(c *cloud, rules ...hcloud.FirewallRule) {
	_, _, err := c.console.Firewall.SetRules(c.t.Context(), onlyFirewall(c), hcloud.FirewallSetRulesOpts{Rules: rules})
	c.must(err)
}

func TestFirewallDriftIsRepaired(t *testing.T) {
	c := newCloud(t)
	c.cluster.Firewall[0].Sources = prefixes("192.0.2.7/24", "2001:0db8:0:0::1/64")
	machines := c.build(c.orders("worker", 3))
	reordered := onlyFirewall(c).Rules
	slices.Reverse(reordered)
	setRules(c, reordered...)
	c.equal("drift after reordering", c.observe().Drift, "[]")

	setRules(c, append(reordered, allow(c, "tcp", "any", "0.0.0.0/0"))...)
	for _, m := range machines[:2] {
		_, _, err := c.console.Firewall.RemoveResources(t.Context(), onlyFirewall(c), asResource(c.server(m)))
		c.must(err)
	}
	drift := c.observe().Drift
	c.equal("sentences", len(drift), 3)
	c.mentions(strings.Join(drift, "\n"), "other rules", "shop-worker-01 is not behind", "shop-worker-02 is not behind")

	c.inject(hetznerapi.Fault{Request: "POST /firewalls/*/actions/apply_to_resources", Times: 1, Lose: true})
	c.must(c.provider().Prepare(t.Context(), nil))
	c.equal("drift after mending", c.observe().Drift, "[]")
	for _, m := range machines {
		if host, _ := c.hosts.Machine(m.Node); !host.Filtered || len(host.Inbound) != 3 {
			t.Errorf("%s is %+v", m.Node, host)
		}
	}
}

func TestServersOfIgnoreModeGoBehindANewManagedFirewall(t *testing.T) {
	c := newCloud(t)
	c.config.Firewall.Mode = "ignore"
	m := c.build(c.orders("worker", 1))[0]
	host, _ := c.hosts.Machine(m.Node)
	c.equal("filtered while ignored", host.Filtered, false)
	c.equal("drift while ignored", c.observe().Drift, "[]")

	c.config.Firewall.Mode = "managed"
	c.must(c.provider().Prepare(t.Context(), nil))
	host, _ = c.hosts.Machine(m.Node)
	c.equal("filtered once managed", host.Filtered, true)
}

func TestUsersOwnFirewall(t *testing.T) {
	c := newCloud(t)
	orders := c.orders("worker", 1)
	_, _, err := c.console.Firewall.Create(t.Context(), hcloud.FirewallCreateOpts{
		Name: "office", Rules: []hcloud.FirewallRule{allow(c, "tcp", "1-1024", "0.0.0.0/0")},
	})
	c.must(err)

	c.config.Firewall = hetznerconfig.Firewall{Mode: "ignore", Name: "ofice"}
	_, err = c.provider().Quote(t.Context(), orders)
	c.refused(err, `no firewall named "ofice"`, "office")
	c.config.Firewall.Name = "office"
	c.equal("drift while ignored", c.observe().Drift, "[]")

	c.config.Firewall.Mode = "check"
	c.refused(c.provider().Prepare(t.Context(), nil), "does not let in")
	c.refused(c.observe().Blocker, "ssh tcp 22 from ::/0;", "wireguard udp 51820 from 0.0.0.0/0, ::/0", "ping icmp")

	setRules(c, allow(c, "tcp", "1-1024", "0.0.0.0/0", "::/0"), allow(c, "udp", "any", "0.0.0.0/0", "::/0"), allow(c, "icmp", "", "0.0.0.0/0", "::/0"))
	before := onlyFirewall(c)
	c.build(orders)
	c.equal("servers behind it", len(onlyFirewall(c).AppliedTo), 1)
	c.must(c.provider().MarkEstablished(t.Context()))
	c.equal("established", c.observe().Established, true)
	c.demolish()
	after := onlyFirewall(c)
	c.equal("its labels", after.Labels, before.Labels)
	c.equal("its first rule", *after.Rules[0].Port, "1-1024")
}

func TestFirewallInUseForAWhile(t *testing.T) {
	c := newCloud(t)
	c.build(c.orders("worker", 1))
	c.deleteMachines()
	c.must(c.lab.HoldFirewalls(t.Context(), 10))
	c.inFakeTime((*cloud).demolish)
}

func TestFirewallThatStaysInUseIsNamed(t *testing.T) {
	c := newCloud(t)
	c.build(c.orders("worker", 1))
	c.deleteMachines()
	firewall := onlyFirewall(c)
	_, _, err := c.console.Firewall.ApplyResources(t.Context(), firewall, asResource(c.foreignServer("database", nil)))
	c.must(err)

	c.inFakeTime(func(c *cloud) {
		c.fails(c.provider().Destroy(c.t.Context()), "firewall "+firewall.Name, "is left", "gave up", "still in use")
	})
	c.equal("shared", kinds(c.observe().Shared), "[firewall]")
	host, _ := c.hosts.Machine("database")
	c.equal("the other server is still filtered", host.Filtered, true)
}
