package hetzner

import (
	"errors"
	"net/netip"
	"slices"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
)

func encoded(rules ...provisioner.Rule) []hcloud.FirewallRule { return encodeRules(rules) }

func tcp(from, to int, sources ...string) provisioner.Rule {
	r := provisioner.Rule{Protocol: "tcp", FromPort: from, ToPort: to}
	for _, s := range sources {
		r.Sources = append(r.Sources, netip.MustParsePrefix(s))
	}
	return r
}

func TestRulesAreComparedCanonically(t *testing.T) {
	want := encoded(tcp(22, 22, "10.0.0.0/8", "::/0"))
	outbound := encoded(tcp(53, 53, "::/0"))
	outbound[0].Direction = hcloud.FirewallRuleDirectionOut
	respelled := encoded(tcp(22, 22, "::/0", "10.0.0.0/8"))
	respelled[0].Port, respelled[0].Description = new("22-22"), new("by hand")
	for name, test := range map[string]struct {
		have []hcloud.FirewallRule
		same bool
	}{
		"respelled":        {respelled, true},
		"split, host bits": {encoded(tcp(22, 22, "::/0"), tcp(22, 22, "10.1.2.3/8")), true},
		"a source less":    {encoded(tcp(22, 22, "::/0")), false},
		"wider":            {encoded(tcp(22, 23, "10.0.0.0/8", "::/0")), false},
		"an outbound rule": {slices.Concat(want, outbound), false},
		"none":             {nil, false},
	} {
		if (cloud.RuleChanges(openings(&hcloud.Firewall{Rules: test.have}), openings(&hcloud.Firewall{Rules: want})) == "") != test.same {
			t.Errorf("%s: want same to be %t", name, test.same)
		}
	}
}

func TestRulesFitHetznersLimits(t *testing.T) {
	many := func(n int) provisioner.Rule {
		r := tcp(22, 22)
		for i := range n {
			r.Sources = append(r.Sources, netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}), 32))
		}
		return r
	}
	if got := encoded(many(150), many(150), tcp(80, 80)); len(got) != 2 || len(got[0].SourceIPs) != 100 || len(got[1].SourceIPs) != 50 {
		t.Errorf("got %d rules, want 100 sources and 50", len(got))
	}
	if err := (&driver{Scope: cloud.Scope{Cluster: provisioner.Cluster{Firewall: []provisioner.Rule{many(501)}}}}).checkFirewall(); !errors.Is(err, provisioner.ErrRefused) {
		t.Errorf("501 sources: got %v, want a refusal", err)
	}
}
