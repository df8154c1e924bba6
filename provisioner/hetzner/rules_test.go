package hetzner

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

func tcp(from, to int, sources ...string) provisioner.Rule {
	r := provisioner.Rule{Protocol: "tcp", FromPort: from, ToPort: to}
	for _, s := range sources {
		r.Sources = append(r.Sources, netip.MustParsePrefix(s))
	}
	return r
}

func encoded(t *testing.T, rules ...provisioner.Rule) []hcloud.FirewallRule {
	t.Helper()
	out, err := encodeRules(rules)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestRulesAreComparedCanonically(t *testing.T) {
	want := encoded(t, tcp(22, 22, "10.0.0.0/8", "::/0"))
	outbound := encoded(t, tcp(53, 53, "::/0"))
	outbound[0].Direction = hcloud.FirewallRuleDirectionOut
	respelled := encoded(t, tcp(22, 22, "::/0", "10.0.0.0/8"))
	respelled[0].Port, respelled[0].Description = new("22-22"), new("by hand")
	for name, test := range map[string]struct {
		have []hcloud.FirewallRule
		same bool
	}{
		"respelled":        {respelled, true},
		"split, host bits": {encoded(t, tcp(22, 22, "::/0"), tcp(22, 22, "10.1.2.3/8")), true},
		"a source less":    {encoded(t, tcp(22, 22, "::/0")), false},
		"wider":            {encoded(t, tcp(22, 23, "10.0.0.0/8", "::/0")), false},
		"an outbound rule": {slices.Concat(want, outbound), false},
		"none":             {nil, false},
	} {
		if sameRules(test.have, want) != test.same {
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
	if got := encoded(t, many(150), many(150), tcp(80, 80)); len(got) != 2 || len(got[0].SourceIPs) != 100 || len(got[1].SourceIPs) != 50 {
		t.Errorf("got %d rules, want 100 sources and 50", len(got))
	}
	if _, err := encodeRules([]provisioner.Rule{many(501)}); !errors.Is(err, provisioner.ErrRefused) {
		t.Errorf("501 sources: got %v, want a refusal", err)
	}
}

func TestBlockedAgreesWithTryingEveryPacket(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func(n int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(n)}) }
	rule := func() provisioner.Rule {
		from := 1 + random.IntN(4)
		r := tcp(from, from+random.IntN(4))
		r.Sources = []netip.Prefix{netip.PrefixFrom(address(random.IntN(8)), 29+random.IntN(4)).Masked()}
		return r
	}
	outcomes := map[bool]int{}
	for range 2000 {
		want, have := rule(), []provisioner.Rule{rule(), rule(), rule(), rule(), rule(), rule()}
		admitted := true
		for packet := range 64 {
			port, source := packet/8, address(packet%8)
			passes := func(r provisioner.Rule) bool {
				return r.FromPort <= port && port <= r.ToPort && r.Sources[0].Contains(source)
			}
			admitted = admitted && (!passes(want) || slices.ContainsFunc(have, passes))
		}
		outcomes[admitted]++
		if got := blocked(encoded(t, have...), []provisioner.Rule{want}); (len(got) == 0) != admitted {
			t.Fatalf("%v against %v: got %q", want, have, got)
		}
	}
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Errorf("the cases are lopsided: %v", outcomes)
	}
}
