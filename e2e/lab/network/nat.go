//go:build linux

package network

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/hk/hk/e2e/lab/command"
)

// NAT makes a private network's router its way in and out, as Neutron's is.
type NAT struct {
	// Uplink is the router's outside address. Without one, nothing gets in or out.
	Uplink netip.Addr
	// Floating has the inside address for each outside one.
	Floating map[netip.Addr]netip.Addr
	// Inbound has all that may start a connection to each machine, from inside too.
	Inbound map[netip.Addr][]Rule
}

// What a machine sends to a neighbour's floating IP comes from its own.
const natFormat = `table ip neutron
delete table ip neutron
table ip neutron {
	chain in {
		type nat hook prerouting priority -100;
%s	}
	chain out {
		type nat hook postrouting priority 100;
%s	}
	chain groups {
		type filter hook postrouting priority 0;
		ct state established,related accept
%s	}
}
`

// SetNAT sets it for a network that SetPrivate has made.
func (n *Network) SetNAT(ctx context.Context, id int64, nat NAT) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	r, port := n.routers[id], uplinkPort(id)
	if !r.uplinked {
		if err := errors.Join(
			n.ip(ctx, fmt.Sprintf("link add %[1]s address %[2]s type veth peer name uplink address %[3]s netns %[4]s\nlink set %[1]s up\n", port, Slot(1).mac(), Slot(0).mac(), r.Path())),
			r.ip(ctx, fmt.Sprintf("link set uplink up\nneighbour replace %s lladdr %s dev uplink nud permanent\n", Gateway, Slot(1).mac())),
		); err != nil {
			return err
		}
		r.uplinked = true
	}

	var in, out, groups strings.Builder
	var outside []netip.Addr
	if nat.Uplink.IsValid() {
		outside = slices.SortedFunc(maps.Keys(nat.Floating), netip.Addr.Compare)
		for _, address := range outside {
			fmt.Fprintf(&in, "\t\tip daddr %s dnat to %s\n", address, nat.Floating[address])
			fmt.Fprintf(&out, "\t\tip saddr %[2]s oifname uplink snat to %[1]s\n\t\tip saddr %[2]s ct status dnat snat to %[1]s\n", address, nat.Floating[address])
		}
		fmt.Fprintf(&out, "\t\toifname uplink snat to %s\n", nat.Uplink)
		outside = append(outside, nat.Uplink)
	}
	for address, rules := range nat.Inbound {
		for _, rule := range rules {
			for _, source := range slices.DeleteFunc(slices.Clone(rule.Sources), func(p netip.Prefix) bool { return p.Addr().Is6() }) {
				match, err := rule.match(source)
				if err != nil {
					return err
				}
				fmt.Fprintf(&groups, "\t\tip daddr %s %s accept\n", address, match)
			}
		}
		fmt.Fprintf(&groups, "\t\tip daddr %s drop\n", address)
	}

	routes := ""
	for _, address := range r.outside {
		if !slices.Contains(outside, address) {
			routes += fmt.Sprintf("route delete %s dev %s\n", address, port)
		}
	}
	for _, address := range outside {
		routes += fmt.Sprintf("route replace %[1]s dev %[2]s src %[3]s\nneighbour replace %[1]s lladdr %[4]s dev %[2]s nud permanent\n", address, port, Gateway, Slot(0).mac())
	}
	r.outside = outside
	return errors.Join(
		r.Do(func() error { return command.Feed(ctx, fmt.Sprintf(natFormat, &in, &out, &groups), "nft", "-f", "-") }),
		n.ip(ctx, routes), n.route(ctx, id),
	)
}

func uplinkPort(id int64) string { return fmt.Sprintf("up%x", id) }
