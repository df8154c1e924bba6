package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"

	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/wireguard"
	"github.com/hk/hk/wireguard/link"
)

// relays is how many masters are asked at once for the way to a node.
const relays = 3

// meshEnd is this process's place on the mesh, from its first dial there.
type meshEnd struct {
	sync.Mutex
	link    *link.Link
	address netip.Addr
	release func()
	closed  bool
}

func (m *meshEnd) close() {
	m.Lock()
	defer m.Unlock()
	m.drop()
	m.closed = true
}

func (m *meshEnd) drop() {
	if m.link != nil {
		m.link.Close()
		m.release()
		m.link = nil
	}
}

// reachNode opens the connection to a node's sshd. Every way is tried, since
// the state here may be from before a change, and host keys vouch for each.
func (c *Cluster) reachNode(ctx context.Context, name string, direct remote.Way) (net.Conn, error) {
	n := c.State().Node(name)
	if n != nil && n.Hidden() {
		return c.jump(ctx, *n)
	}
	if own := direct; n != nil && n.IPv6Only() { // which this machine may lack
		direct = func(ctx context.Context) (net.Conn, error) {
			return remote.Race(ctx, own, func(ctx context.Context) (net.Conn, error) { return c.jump(ctx, *n) })
		}
	}
	_, enrolled := c.OperatorPeer()
	if n == nil || n.MeshKey == "" || !enrolled && n.Access.Mode != spec.Mesh {
		return direct(ctx)
	}
	// A machine that is not the node's peer can still get there through a master.
	ways := append(c.meshWays(*n), c.relayed(*n)...)
	if n.Access.Mode != spec.Mesh || !enrolled && n.IsMaster() || len(ways) == 0 {
		return remote.Race(ctx, direct, ways...)
	}
	return remote.Race(ctx, ways[0], append(ways[1:], direct)...)
}

// meshWays returns the ways to a node's sshd by this machine's own keys.
func (c *Cluster) meshWays(n state.Node) []remote.Way {
	if _, enrolled := c.OperatorPeer(); !enrolled || !n.Endpoint.IsValid() {
		return nil
	}
	return []remote.Way{func(ctx context.Context) (net.Conn, error) { return c.dialMesh(ctx, n, cmp.Or(n.SSHPort, 22)) }}
}

// relayed returns the ways to a node's sshd through the SSH connections of masters.
func (c *Cluster) relayed(n state.Node) []remote.Way {
	var ways []remote.Way
	address := netip.AddrPortFrom(n.Allocation.Address, uint16(cmp.Or(n.SSHPort, 22))).String()
	for _, master := range c.State().Nodes {
		if (master.IsMaster() || master.IsBastion()) && !master.Hidden() && master.MeshKey != "" && master.Stage != state.Retired && master.Name != n.Name && len(ways) < relays {
			ways = append(ways, func(ctx context.Context) (net.Conn, error) { return c.Host(master).DialContext(ctx, "tcp", address) })
		}
	}
	return ways
}

// dialMesh connects to a port at a node's mesh address, as a peer of that node.
func (c *Cluster) dialMesh(ctx context.Context, n state.Node, port int) (net.Conn, error) {
	key, err := wgtypes.ParseKey(n.MeshKey)
	if err != nil {
		return nil, err
	}
	end, err := c.joinMesh(ctx)
	if err != nil {
		return nil, err
	}
	return end.Dial(ctx, link.Node{Key: key, Address: n.Allocation.Address, Endpoint: n.Endpoint}, port)
}

func (c *Cluster) joinMesh(ctx context.Context) (*link.Link, error) {
	operatorPeer, enrolled := c.OperatorPeer()
	c.mesh.Lock()
	defer c.mesh.Unlock()
	switch {
	case c.mesh.closed:
		return nil, net.ErrClosed
	case !enrolled:
		return nil, errors.New("this machine is not on the mesh")
	case c.mesh.link != nil && c.mesh.address == operatorPeer.Address:
		return c.mesh.link, nil
	}
	c.mesh.drop()
	seed, err := c.Store.Seed()
	if err != nil {
		return nil, err
	}
	number, release, err := c.Store.TakeKey(ctx, c.Name())
	if err != nil {
		return nil, err
	}
	if c.mesh.link, err = link.Open(seed.Key(c.State().ID, number), wireguard.OperatorAddress(operatorPeer.Address, number)); err != nil {
		release()
		return nil, err
	}
	c.mesh.address, c.mesh.release = operatorPeer.Address, release
	return c.mesh.link, nil
}

// ErrNoWay says that no way through the mesh leads to a node from outside.
var ErrNoWay = errors.New("a master behind NAT cannot be dialled")

// LogInAnew logs in on a new connection, by the way that the node's access leaves.
func (c *Cluster) LogInAnew(ctx context.Context, n state.Node) error {
	options := remote.Options{Keys: c.SSHKeys, Pins: pins{c}, Home: c.Keys.Home}
	if n.Access.Mode == spec.Mesh {
		options.Reach = func(ctx context.Context, _ string, _ remote.Way) (net.Conn, error) {
			ways := c.meshWays(n)
			// Nobody outside can dial a host behind NAT or a bastion.
			if !n.IsMaster() && (len(ways) == 0 || n.Endpoint.Addr().IsPrivate() || n.Host != nil && n.Host.Bastion != "") {
				ways = append(ways, c.relayed(n)...)
			}
			if len(ways) == 0 {
				return nil, ErrNoWay
			}
			return remote.Race(ctx, ways[0], ways[1:]...)
		}
	}
	dialer := remote.NewDialer(options)
	defer func() { _ = dialer.Close() }()
	return c.hostOn(dialer, n).Connect(ctx)
}
