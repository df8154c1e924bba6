//go:build linux

package network

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// A Rule lets packets through a firewall.
type Rule struct {
	// Protocol is tcp, udp, icmp, esp or gre. Only the first two have ports.
	Protocol         string
	FromPort, ToPort int
	Sources          []netip.Prefix
}

// A policy is what happens to one slot's packets.
type policy struct {
	cut      bool
	filtered bool
	inbound  []Rule
	Attachment
	// plugged is true while it has a port in its private network.
	plugged bool
}

// The firewall decides where connections are tracked, but only marks what it
// refuses, and the bridge drops it. Dropping it at once would hand a sender on
// the gateway an error, where a real firewall is silent. Neighbour discovery
// goes on through a cut for the same reason.
//
// Declaring and deleting a table first replaces it in one transaction.
const rulesetFormat = `table inet lab
delete table inet lab
table inet lab {
%[1]s	chain firewall {
		type filter hook postrouting priority 0;
		ct state established,related accept
		icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
		icmpv6 type nd-redirect drop
%[2]s	}
}
table bridge lab
delete table bridge lab
table bridge lab {
	chain from_machine {
		type filter hook prerouting priority -300;
		ether type arp accept
		icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
%[3]s	}
	chain to_machine {
		type filter hook postrouting priority 0;
		meta mark %[5]s drop
		ether type arp accept
		icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
%[4]s	}
}
`

const refusedMark = "0x6c6162"

// ruleset returns the nftables script that enforces policies.
func ruleset(policies map[Slot]policy) (string, error) {
	var chains, jumps, from, to strings.Builder
	for _, s := range slices.Sorted(maps.Keys(policies)) {
		p := policies[s]
		if p.cut {
			fmt.Fprintf(&from, "\t\tiifname %q drop\n", s.port())
			fmt.Fprintf(&to, "\t\toifname %q drop\n", s.port())
		}
		if !p.filtered {
			continue
		}
		fmt.Fprintf(&jumps, "\t\tip daddr %s goto %s\n\t\tip6 daddr %s goto %[2]s\n", s.IPv4(), s.port(), s.IPv6())
		fmt.Fprintf(&chains, "\tchain %s {\n", s.port())
		for _, rule := range p.inbound {
			for _, source := range rule.Sources {
				match, err := rule.match(source)
				if err != nil {
					return "", err
				}
				fmt.Fprintf(&chains, "\t\t%s accept\n", match)
			}
		}
		fmt.Fprintf(&chains, "\t\tmeta mark set %s\n\t}\n", refusedMark)
	}
	return fmt.Sprintf(rulesetFormat, &chains, &jumps, &from, &to, refusedMark), nil
}

func (r Rule) match(source netip.Prefix) (string, error) {
	from, icmp := "ip saddr "+source.Masked().String(), "1"
	if source.Addr().Is6() {
		from, icmp = "ip6 saddr "+source.Masked().String(), "58"
	}
	// Protocols go by number, since their names need /etc/protocols.
	switch r.Protocol {
	case "tcp", "udp":
		return fmt.Sprintf("%s %s dport %d-%d", from, r.Protocol, r.FromPort, r.ToPort), nil
	case "icmp":
		return from + " meta l4proto " + icmp, nil
	case "gre":
		return from + " meta l4proto 47", nil
	case "esp":
		return from + " meta l4proto 50", nil
	}
	return "", fmt.Errorf("firewall rule with unknown protocol %q", r.Protocol)
}
