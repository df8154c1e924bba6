// Package link makes this process a peer of the mesh, with a network stack of
// its own, so that it needs neither root nor an interface.
package link

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun/netstack"
	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"
)

// mtu fits every mesh, and the home and mobile lines that operators are on.
const mtu = 1200

// Node is one to dial.
type Node struct {
	Key      wgtypes.Key
	Address  netip.Addr
	Endpoint netip.AddrPort
}

// Link is the process's end of the mesh. It is safe for concurrent use.
type Link struct {
	device *device.Device
	stack  *netstack.Net

	mu    sync.Mutex
	nodes map[netip.Addr]Node
}

// Open starts a link, which sends nothing until it dials. No other process may use the key meanwhile.
func Open(key wgtypes.Key, address netip.Addr) (*Link, error) {
	tunnel, stack, err := netstack.CreateNetTUN([]netip.Addr{address}, nil, mtu)
	if err != nil {
		return nil, err
	}
	l := &Link{stack: stack, nodes: map[netip.Addr]Node{}}
	l.device = device.NewDevice(tunnel, &socket{}, device.NewLogger(device.LogLevelSilent, ""))
	if err = l.device.SetPrivateKey(device.NoisePrivateKey(key)); err == nil {
		err = l.device.Up()
	}
	if err != nil {
		l.device.Close()
		return nil, fmt.Errorf("start WireGuard: %w", err)
	}
	return l, nil
}

// Dial opens a TCP connection to a port at the node's mesh address.
func (l *Link) Dial(ctx context.Context, n Node, port int) (net.Conn, error) {
	if err := l.meet(n); err != nil {
		return nil, err
	}
	// A node that rebooted has forgotten the session, which WireGuard would take 15 s to notice.
	if peer := l.device.LookupPeer(device.NoisePublicKey(n.Key)); peer != nil {
		_ = peer.SendHandshakeInitiation(false) // the dial fails if it matters
	}
	conn, err := l.stack.DialContextTCPAddrPort(ctx, netip.AddrPortFrom(n.Address, uint16(port)))
	if err != nil {
		return nil, fmt.Errorf("over the mesh, by UDP to %s: %w", n.Endpoint, err)
	}
	return conn, nil
}

// meet makes the node a peer, in the place of any other that had its address.
func (l *Link) meet(n Node) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	old, known := l.nodes[n.Address]
	if old == n {
		return nil
	} else if known {
		l.device.RemovePeer(device.NoisePublicKey(old.Key))
	}
	if err := l.device.IpcSet(fmt.Sprintf("public_key=%x\nendpoint=%s\nallowed_ip=%s/32\n", n.Key[:], n.Endpoint, n.Address)); err != nil {
		return err
	}
	l.nodes[n.Address] = n
	return nil
}

// Close ends the link.
func (l *Link) Close() {
	// Nothing tells when the last packets have left, and without them each sshd keeps a session.
	time.Sleep(30 * time.Millisecond)
	l.device.Close()
}
