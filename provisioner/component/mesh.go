package component

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
	"github.com/hk/hk/wireguard"
)

// mesh is wg0 without its peers, which change by themselves.
func (n Node) mesh() node.Component {
	wg0 := wireguard.Interface{
		Address:  netip.PrefixFrom(n.Allocation.Address, n.Mesh.Bits()),
		Address6: netip.PrefixFrom(n.Allocation.Address6, n.Mesh6.Bits()),
		MTU:      n.MTU,
		Routes:   wireguard.Valid(n.Pods, n.Services, n.Pods6, n.Services6),
	}
	c := node.Component{
		Name:     MeshName,
		Packages: n.packages().Mesh,
		Files: []node.File{
			{Path: "/etc/wireguard/wg0.conf", Content: wg0.Config(), Mode: 0o600},
			{Path: "/etc/systemd/system/wg-quick@wg0.service.d/hk.conf", Content: render("wg-quick.conf", nil)},
		},
		Units:    []string{"wg-quick@wg0.service"},
		Activate: scripts.ActivateMesh,
		Vars: map[string]string{
			"address": wg0.Address.String(), "address6": wireguard.Join("", wg0.Address6),
			"mtu": fmt.Sprint(n.MTU), "routes": wireguard.Join(" ", n.ranges()...),
		},
	}
	if !n.Facts.Is[node.KernelWireGuard] {
		c.Packages = slices.Concat(c.Packages, n.packages().UserspaceMesh)
	}

	live := n.Facts.Mesh
	if live == nil {
		c.Faults = []string{"wg0 does not exist"}
		return c
	}
	if live.MTU != n.MTU {
		c.Faults = append(c.Faults, fmt.Sprintf("wg0 has an MTU of %d", live.MTU))
	}
	if live.Key != n.Facts.MeshKey {
		c.Faults = append(c.Faults, "wg0 does not use the node's key")
	}
	for _, to := range n.ranges() {
		if !slices.Contains(n.Facts.Routes, node.Route{To: to, Device: "wg0"}) {
			c.Faults = append(c.Faults, fmt.Sprintf("the route to %s is missing", to))
		}
	}
	return c
}
