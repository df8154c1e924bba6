package wireguard

import (
	"fmt"
	"net/netip"
	"strings"
)

// Interface is a node's wg0, without its private key and peers. Those have
// files of their own: the key never leaves the node, and peers change live.
type Interface struct {
	// Address has the mesh's prefix length, which routes the mesh. So has Address6, unless it is zero.
	Address, Address6 netip.Prefix
	MTU               int
	// Routes are whole ranges, so that a new peer needs no new route.
	Routes []netip.Prefix
}

// Config returns wg-quick's file.
func (i Interface) Config() []byte {
	var b strings.Builder
	fmt.Fprintf(&b, "[Interface]\nAddress = %s\nListenPort = %d\nMTU = %d\nTable = off\n", Join(", ", i.Address, i.Address6), Port, i.MTU)
	b.WriteString("PostUp = wg set %i private-key /etc/wireguard/wg0.key\n")
	b.WriteString("PostUp = wg addconf %i /etc/wireguard/wg0.peers\n")
	for _, route := range i.Routes {
		fmt.Fprintf(&b, "PostUp = ip route replace %s dev %%i\n", route)
	}
	return []byte(b.String())
}
