// Package vpn puts a person's own machine on the mesh.
package vpn

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"
)

// MTU is the most that a home line with PPPoE carries.
const MTU = 1412

// Keepalive holds the way back open through a NAT.
const Keepalive = 25 * time.Second

// Interface is the machine's end.
type Interface struct {
	// Name is the interface's, and the one that wg-quick wants for its file.
	Name    string
	Key     wgtypes.Key
	Address netip.Addr
	MTU     int
	// Routes are the cluster's ranges.
	Routes []netip.Prefix
	Peers  []wgtypes.PeerConfig
}

// Config returns wg-quick's file, which holds the private key.
func (i Interface) Config() string {
	var b strings.Builder
	fmt.Fprintf(&b, "[Interface]\nPrivateKey = %s\nAddress = %s/32\nMTU = %d\n", i.Key, i.Address, i.MTU)
	for _, peer := range i.Peers {
		var allowed []string
		for _, r := range peer.AllowedIPs {
			allowed = append(allowed, r.String())
		}
		fmt.Fprintf(&b, "\n[Peer]\nPublicKey = %s\nEndpoint = %s\nAllowedIPs = %s\nPersistentKeepalive = %.0f\n",
			peer.PublicKey, peer.Endpoint, strings.Join(allowed, ", "), Keepalive.Seconds())
	}
	return b.String()
}
