//go:build linux

package network

import (
	"net/netip"
	"strings"
	"testing"
)

func TestSlotAddresses(t *testing.T) {
	s := Slot(258)
	if s.IPv4().String() != "198.18.1.2" || s.host6().String() != "2001:db8:0:102::1" || s.mac() != "02:00:c6:12:01:02" {
		t.Errorf("slot %d is %s, %s, %s", s, s.IPv4(), s.host6(), s.mac())
	}
}

func TestRuleset(t *testing.T) {
	sources := []netip.Prefix{netip.MustParsePrefix("198.18.0.0/16"), netip.MustParsePrefix("::/0")}
	rules, err := ruleset(map[Slot]policy{
		2: {filtered: true, inbound: []Rule{{Protocol: "tcp", FromPort: 80, ToPort: 85, Sources: sources}, {Protocol: "icmp", Sources: sources}}},
		3: {cut: true},
		4: {inbound: []Rule{{Protocol: "gre", Sources: sources}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"ip daddr 198.18.0.2 goto port2", "ip6 daddr 2001:db8:0:2::/64 goto port2",
		"ip saddr 198.18.0.0/16 tcp dport 80-85 accept", "ip6 saddr ::/0 meta l4proto 58 accept",
		`iifname "port3" drop`, `oifname "port3" drop`,
	} {
		if !strings.Contains(rules, want) {
			t.Errorf("no %q in\n%s", want, rules)
		}
	}
	for _, unwanted := range []string{"port4", "goto port3", `"port2"`} {
		if strings.Contains(rules, unwanted) {
			t.Errorf("%q in\n%s", unwanted, rules)
		}
	}
	if _, err := ruleset(map[Slot]policy{2: {filtered: true, inbound: []Rule{{Protocol: "sctp", Sources: sources}}}}); err == nil {
		t.Error("an unknown protocol was accepted")
	}
}
