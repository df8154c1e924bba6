//go:build linux

// Package network is the lab's network: a bridge in a namespace with no route
// out, a port for each machine, and the filters in front of those ports.
//
// As at Hetzner, a machine has a /32 and sends everything to the gateway, which
// routes it. So a stateful firewall needs no connection tracking on the bridge,
// which many kernels lack, and a full mesh does not overflow the neighbour
// table, which all namespaces share.
package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"

	"github.com/hk/hk/e2e/lab/command"
)

// Bridge is the name of the device that carries all traffic between machines.
const Bridge = "br0"

// A Network is safe for concurrent use.
type Network struct {
	*Namespace
	// IPv6 says whether the kernel has it.
	IPv6 bool

	mu       sync.Mutex
	policies map[Slot]policy
	routers  map[int64]*router
}

// New makes the network. It ends with this process and those that entered it.
func New(ctx context.Context) (*Network, error) {
	namespace, err := newNamespace()
	if err != nil {
		return nil, err
	}
	_, err = os.Stat("/proc/sys/net/ipv6")
	n := &Network{Namespace: namespace, IPv6: err == nil, policies: map[Slot]policy{}, routers: map[int64]*router{}}

	sysctls := map[string]string{
		"ipv4/ip_forward":                  "1",
		"ipv4/conf/all/send_redirects":     "0",
		"ipv4/conf/default/send_redirects": "0",
		// What is bound for the internet fails at once, every time.
		"ipv4/icmp_ratemask": "0",
	}
	// The gateway routes. With br_netfilter, it would bridge what a test has it translate.
	if _, err := os.Stat("/proc/sys/net/bridge"); err == nil {
		sysctls["bridge/bridge-nf-call-iptables"], sysctls["bridge/bridge-nf-call-ip6tables"] = "0", "0"
	}
	commands := fmt.Sprintf(`link set lo up
link add %[1]s address %[2]s type bridge mcast_snooping 0
address add %[3]s/16 dev %[1]s
link set %[1]s up
`, Bridge, Slot(1).mac(), Gateway)
	if n.IPv6 {
		sysctls["ipv6/conf/all/forwarding"] = "1"
		sysctls["ipv6/conf/default/disable_ipv6"] = "0"
		sysctls["ipv6/conf/default/accept_dad"] = "0"
		commands += fmt.Sprintf("address add %[2]s/32 dev %[1]s nodad\naddress add fe80::1/64 dev %[1]s nodad\n", Bridge, Gateway6)
	}
	if err = n.sysctl(sysctls); err == nil {
		err = n.ip(ctx, commands)
	}
	if err == nil {
		err = n.loadRules(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Plug returns a new namespace whose eth0 is connected to the slot's port, and eth1 to its private network.
func (n *Network) Plug(ctx context.Context, s Slot) (*Namespace, error) {
	machine, err := newNamespace()
	if err != nil {
		return nil, err
	}
	outside := fmt.Sprintf("link add %s type veth peer name eth0 address %s mtu 1500 netns %s\n", s.port(), s.mac(), machine.Path()) + n.bridging(s)
	inside := "link set lo up\nlink set eth0 up\n"
	if !n.attachment(s).IPv6Only {
		inside += fmt.Sprintf("address add %[1]s/32 dev eth0\nroute add %[2]s dev eth0\nroute add default via %[2]s dev eth0\n", s.IPv4(), Gateway)
	}
	// A new namespace copies these from the machine that runs the lab.
	sysctls := map[string]string{"ipv4/ip_forward": "0"}
	if n.IPv6 {
		sysctls["ipv6/conf/default/disable_ipv6"] = "0"
		sysctls["ipv6/conf/default/accept_dad"] = "0"
		inside += fmt.Sprintf("address add %s/64 dev eth0 nodad\nroute add ::/0 via fe80::1 dev eth0\n", s.host6())
	}
	if err = machine.sysctl(sysctls); err == nil && !n.attachment(s).Hidden {
		err = errors.Join(n.ip(ctx, outside), machine.ip(ctx, inside))
	}
	if err == nil {
		err = n.plugPrivate(ctx, s, machine)
	}
	if err != nil {
		return nil, errors.Join(err, machine.Close())
	}
	return machine, nil
}

// bridging returns the commands that put a slot's port on the bridge. The gateway's neighbour
// entries are permanent, so that a machine that is off is silent, like a distant one, and not "unreachable".
func (n *Network) bridging(s Slot) string {
	commands := fmt.Sprintf("link set %[1]s master %[2]s up\nlink set %[1]s type bridge_slave isolated on\n", s.port(), Bridge)
	const neighbour = "neighbour replace %s lladdr %s dev %s nud permanent\n"
	commands += fmt.Sprintf(neighbour, s.IPv4(), s.mac(), Bridge)
	if n.IPv6 {
		commands += fmt.Sprintf(neighbour, s.host6(), s.mac(), Bridge)
	}
	return commands
}

// Unplug removes the slot's port and closes the namespace that Plug returned.
// The kernel would remove the port too, but perhaps after the next Plug.
func (n *Network) Unplug(ctx context.Context, s Slot, machine *Namespace) error {
	err := n.unplugPrivate(ctx, s)
	if !n.attachment(s).Hidden {
		err = errors.Join(err, n.ip(ctx, "link delete "+s.port()))
	}
	return errors.Join(err, machine.Close())
}

// Cut drops all of a slot's packets, or stops doing so.
func (n *Network) Cut(ctx context.Context, s Slot, cut bool) error {
	return n.change(ctx, s, func(p *policy) { p.cut = cut })
}

// Filter puts a stateful firewall in front of a slot, or takes it away. It lets
// in answers and what inbound allows, and lets everything out.
func (n *Network) Filter(ctx context.Context, s Slot, filtered bool, inbound []Rule) error {
	return n.change(ctx, s, func(p *policy) { p.filtered, p.inbound = filtered, inbound })
}

// Release readies a slot for its next machine.
func (n *Network) Release(ctx context.Context, s Slot) error {
	// A translated flow of the last machine would silently drop the next one's on the same ports.
	err := n.Do(func() error {
		_, err4 := netlink.ConntrackDeleteFilters(netlink.ConntrackTable, netlink.FAMILY_V4, flowsOf(s))
		_, err6 := netlink.ConntrackDeleteFilters(netlink.ConntrackTable, netlink.FAMILY_V6, flowsOf(s))
		return errors.Join(err4, err6)
	})
	return errors.Join(err, n.change(ctx, s, func(p *policy) { *p = policy{} }))
}

// flowsOf picks a slot's flows among those that the gateway tracks.
type flowsOf Slot

func (f flowsOf) MatchConntrackFlow(flow *netlink.ConntrackFlow) bool {
	return slices.ContainsFunc([]net.IP{flow.Forward.SrcIP, flow.Forward.DstIP}, func(ip net.IP) bool {
		address, _ := netip.AddrFromSlice(ip)
		return address.Unmap() == Slot(f).IPv4() || Slot(f).IPv6().Contains(address)
	})
}

func (n *Network) change(ctx context.Context, s Slot, edit func(*policy)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	before := n.policies[s]
	after := before
	edit(&after)
	n.policies[s] = after
	if err := n.loadRules(ctx); err != nil {
		n.policies[s] = before
		return err
	}
	return n.route(ctx, after.Network)
}

func (n *Network) loadRules(ctx context.Context) error {
	rules, err := ruleset(n.policies)
	if err != nil {
		return err
	}
	return n.Do(func() error { return command.Feed(ctx, rules, "nft", "-f", "-") })
}
