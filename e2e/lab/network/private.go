//go:build linux

package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
)

// privateMTU is Hetzner's, and that of many an OpenStack.
const privateMTU = 1450

// A router is one private network: a namespace with a port for each machine.
type router struct {
	*Namespace
	wayOut netip.Addr
	// uplinked is true once it has NAT, and outside then has the addresses that lead to it.
	uplinked bool
	outside  []netip.Addr
}

// An Attachment is a machine's place in a private network.
type Attachment struct {
	Network int64
	// Address has the length of the network's range.
	Address netip.Prefix
	// Hidden leaves the machine without its port on the bridge.
	Hidden bool
	// IPv6Only leaves that port without an IPv4 address.
	IPv6Only bool
	// Routed gives it a default route through the network's NAT.
	Routed bool
}

// SetPrivate makes a private network, or changes where its default route leads. The zero range removes it.
func (n *Network) SetPrivate(ctx context.Context, id int64, addresses netip.Prefix, wayOut netip.Addr) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := n.routers[id]
	if !addresses.IsValid() {
		// The kernel would remove the uplink too, but perhaps after its addresses have gone to another.
		if delete(n.routers, id); r.uplinked {
			return errors.Join(n.ip(ctx, "link delete "+uplinkPort(id)), r.Close())
		}
		return r.Close()
	}
	if r == nil {
		namespace, err := newNamespace()
		if err != nil {
			return err
		}
		r = &router{Namespace: namespace}
		// A source that the routes do not lead back to is dropped, which is how a cut works both ways.
		if err := errors.Join(r.sysctl(map[string]string{"ipv4/ip_forward": "1", "ipv4/conf/all/rp_filter": "1", "ipv4/conf/default/rp_filter": "1"}),
			r.ip(ctx, fmt.Sprintf("link set lo up\naddress add %s/32 dev lo\nroute add blackhole %s\n", addresses.Addr().Next(), addresses))); err != nil {
			return errors.Join(err, r.Close())
		}
		n.routers[id] = r
	}
	r.wayOut = wayOut
	return n.route(ctx, id)
}

// Attach has the slot's machine in a private network from its next boot.
func (n *Network) Attach(ctx context.Context, s Slot, a Attachment) error {
	return n.change(ctx, s, func(p *policy) { p.Attachment = a })
}

// route sets a network's routes by the machines that are plugged in and not cut. The caller holds mu.
func (n *Network) route(ctx context.Context, id int64) error {
	r := n.routers[id]
	if r == nil {
		return nil
	}
	commands, out := "", "route replace blackhole default\n"
	if len(r.outside) > 0 {
		out = fmt.Sprintf("route replace default via %s dev uplink onlink\n", Gateway)
	}
	for s, p := range n.policies {
		switch address := p.Address.Addr(); {
		case p.Network != id || !p.plugged:
		case p.cut:
			commands += fmt.Sprintf("route replace blackhole %s\n", address)
		default:
			if commands += fmt.Sprintf("route replace %s dev %s\n", address, s.port()); address == r.wayOut {
				out = fmt.Sprintf("route replace default via %s dev %s onlink\n", address, s.port())
			}
		}
	}
	return r.ip(ctx, commands+out)
}

// plugPrivate gives the machine its eth1, with the routes that Hetzner's DHCP does.
func (n *Network) plugPrivate(ctx context.Context, s Slot, machine *Namespace) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.policies[s]
	if p.Network == 0 {
		return nil
	}
	whole := p.Address.Masked()
	gateway := whole.Addr().Next()
	if p.Routed {
		whole = netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	if err := errors.Join(
		n.routers[p.Network].ip(ctx, fmt.Sprintf("link add %[1]s mtu %[2]d type veth peer name eth1 mtu %[2]d netns %[3]s\nlink set %[1]s up\n", s.port(), privateMTU, machine.Path())),
		machine.ip(ctx, fmt.Sprintf("link set lo up\nlink set eth1 up\naddress add %s/32 dev eth1\nroute add %[2]s dev eth1\nroute add %[3]s via %[2]s dev eth1\n",
			p.Address.Addr(), gateway, whole)),
	); err != nil {
		return err
	}
	p.plugged = true
	n.policies[s] = p
	return n.route(ctx, p.Network)
}

func (n *Network) unplugPrivate(ctx context.Context, s Slot) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.policies[s]
	if !p.plugged {
		return nil
	}
	p.plugged = false
	n.policies[s] = p
	return errors.Join(n.routers[p.Network].ip(ctx, "link delete "+s.port()), n.route(ctx, p.Network))
}

func (n *Network) attachment(s Slot) Attachment {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.policies[s].Attachment
}

// A Presence is an address that this process has in the lab, as a load balancer does.
type Presence struct {
	namespace *Namespace
	address   netip.Addr
}

// Appear takes an address in a private network or, with the id 0, outside any.
func (n *Network) Appear(ctx context.Context, id int64, address netip.Addr) (Presence, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := Presence{n.Namespace, address}
	if id != 0 {
		p.namespace = n.routers[id].Namespace
	}
	return p, p.namespace.ip(ctx, fmt.Sprintf("address add %s/32 dev lo", address))
}

// Leave gives the address back. The zero Presence has none.
func (p Presence) Leave(ctx context.Context) error {
	if p.namespace == nil {
		return nil
	}
	return p.namespace.ip(ctx, fmt.Sprintf("address delete %s/32 dev lo", p.address))
}

// Listen accepts TCP at the address.
func (p Presence) Listen(ctx context.Context, port int) (listener net.Listener, err error) {
	err = p.namespace.Do(func() error {
		listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp4", netip.AddrPortFrom(p.address, uint16(port)).String())
		return err
	})
	return listener, err
}

// Dial connects from the address.
func (p Presence) Dial(ctx context.Context, to netip.AddrPort) (conn net.Conn, err error) {
	err = p.namespace.Do(func() error {
		conn, err = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: p.address.AsSlice()}}).DialContext(ctx, "tcp4", to.String())
		return err
	})
	return conn, err
}
