package wireguard

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"

	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"
)

// A key serves one process at a time, since a node answers whoever used it
// last. So an operator peer has several: the first for its VPN, and the rest for hk.
const (
	OperatorKeys = 8
	VPNKey       = 0
)

// Seed is a machine's one secret, from which its keys for every cluster follow.
type Seed wgtypes.Key

// Key returns the machine's nth private key in a cluster.
func (s Seed) Key(clusterID string, n int) wgtypes.Key {
	mac := hmac.New(sha256.New, s[:])
	_, _ = fmt.Fprintf(mac, "hk guest %s %d", clusterID, n)
	key := wgtypes.Key(mac.Sum(nil))
	key[0], key[31] = key[0]&248, key[31]&127|64
	return key
}

// PublicKeys returns what the nodes of a cluster know the machine by.
func (s Seed) PublicKeys(clusterID string) []string {
	keys := make([]string, OperatorKeys)
	for n := range keys {
		keys[n] = s.Key(clusterID, n).PublicKey().String()
	}
	return keys
}

// OperatorAddress returns the address of the nth key in the block that begins with first.
func OperatorAddress(first netip.Addr, n int) netip.Addr { return Nth(netip.PrefixFrom(first, 32), n) }

// OperatorPeer returns how nodes know one of an operator peer's keys. They wait for it to dial.
func OperatorPeer(key wgtypes.Key, address netip.Addr) wgtypes.PeerConfig {
	return wgtypes.PeerConfig{PublicKey: key, AllowedIPs: []net.IPNet{IPNet(netip.PrefixFrom(address, 32))}}
}

// IPNet returns a range in wgctrl's terms.
func IPNet(r netip.Prefix) net.IPNet {
	return net.IPNet{IP: r.Addr().AsSlice(), Mask: net.CIDRMask(r.Bits(), r.Addr().BitLen())}
}
