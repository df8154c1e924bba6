package access

import (
	"context"
	"net/netip"
	"slices"

	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/wireguard"
	"github.com/hk/hk/wireguard/vpn"
)

// InterfaceName returns what a cluster's VPN is called here, within Linux's 15 bytes.
func InterfaceName(cluster string) string {
	if len(cluster) > 12 {
		cluster = cluster[:7] + "-" + node.Sum([]byte(cluster))[:4]
	}
	return "hk-" + cluster
}

// VPN returns this machine's own end of the mesh. The first time, it tells the nodes of it.
func VPN(ctx context.Context, env *cluster.Env, name string) (vpn.Interface, error) {
	c, ready, err := env.Enter(ctx, name)
	if err != nil {
		return vpn.Interface{}, err
	}
	defer c.Close()
	if _, enrolled := c.OperatorPeer(); !enrolled {
		if err := c.Lock(name, ops.ConnectCommand); err != nil {
			return vpn.Interface{}, err
		}
		if err := ops.Enrol(ctx, c); err != nil {
			return vpn.Interface{}, err
		}
	}
	operatorPeer, _ := c.OperatorPeer()
	seed, err := c.Store.Seed()
	s := c.State()
	ranges := s.Spec.Ranges()
	end := vpn.Interface{
		Name: InterfaceName(name), Key: seed.Key(s.ID, wireguard.VPNKey), Address: wireguard.OperatorAddress(operatorPeer.Address, wireguard.VPNKey),
		MTU: min(s.MTU, vpn.MTU), Routes: []netip.Prefix{ranges.Mesh, ranges.Pods, ranges.Services},
	}

	// One master carries all that is no peer's: Services, nodes behind NAT, and later ones.
	ready = append(ready, s.Where(func(n state.Node) bool { return n.IsBastion() && !n.InMotion() })...) // which cannot carry Services
	gateway := slices.IndexFunc(ready, func(n state.Node) bool { return n.Endpoint.IsValid() })
	if gateway < 0 {
		return vpn.Interface{}, provisioner.Refusef("every working master of %s is behind NAT, so a VPN has nowhere to dial: use hk cluster tunnel", name)
	}
	for _, n := range s.Where(func(n state.Node) bool { return n.Member() && n.Endpoint.IsValid() }) {
		if key, err := wgtypes.ParseKey(n.MeshKey); err == nil {
			peer := wireguard.Peer(key, n.Allocation, n.Endpoint)
			if n.Name == ready[gateway].Name {
				peer.AllowedIPs = nil
				for _, r := range end.Routes {
					peer.AllowedIPs = append(peer.AllowedIPs, wireguard.IPNet(r))
				}
			}
			end.Peers = append(end.Peers, peer)
		}
	}
	return end, err
}
