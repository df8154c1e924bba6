//go:build linux

package network

import (
	"context"
	"fmt"
)

// PlugTap makes the slot's port a tap device, for a VM that runs inside the network's namespace.
func (n *Network) PlugTap(ctx context.Context, s Slot) (device, mac string, err error) {
	return s.port(), s.mac(), n.ip(ctx, fmt.Sprintf("tuntap add %s mode tap vnet_hdr\n", s.port())+n.bridging(s))
}

// UnplugTap removes what PlugTap made.
func (n *Network) UnplugTap(ctx context.Context, s Slot) error {
	return n.ip(ctx, "link delete "+s.port())
}

// NetworkdConfig has systemd-networkd give eth0 what Plug gives that of a container.
func (n *Network) NetworkdConfig(s Slot) string {
	const uplink = "[Address]\nAddress=%s\nDuplicateAddressDetection=none\n[Route]\nGateway=%s\nGatewayOnLink=yes\n"
	config := "[Match]\nName=eth0\n" + fmt.Sprintf(uplink, s.IPv4().String()+"/32", Gateway)
	if n.IPv6 {
		config += fmt.Sprintf(uplink, s.host6().String()+"/64", "fe80::1")
	}
	return config
}
