package wireguard

import (
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"
)

// Peer returns how others know a node. Without an endpoint, they wait for it to dial.
func Peer(key wgtypes.Key, allocation Allocation, endpoint netip.AddrPort) wgtypes.PeerConfig {
	peer := OperatorPeer(key, allocation.Address)
	for _, r := range Valid(allocation.Pods, netip.PrefixFrom(allocation.Address6, 128), allocation.Pods6) {
		peer.AllowedIPs = append(peer.AllowedIPs, IPNet(r))
	}
	if endpoint.IsValid() {
		peer.Endpoint = net.UDPAddrFromAddrPort(endpoint)
	}
	return peer
}

// PeerList is the whole mesh at one moment. Nodes share it, and it never changes.
type PeerList struct {
	peers []entry // by key
}

// entry is a peer in the words of the node's scripts. They are put together
// once, since every node gets the same.
type entry struct {
	key string
	// live has a line for each allowed range.
	live string
	// outer is "KEY ALLOWED ENDPOINT", inner that for the others in its private network, and outer6 that for those that use IPv6.
	outer, inner, outer6, network string
	lacksIPv4, prefersIPv6        bool
}

// line returns how another peer knows this one.
func (e *entry) line(other *entry) string {
	switch {
	case e.inner != "" && e.network == other.network:
		return e.inner
	case e.outer6 != "" && (other.lacksIPv4 || e.prefersIPv6 && other.prefersIPv6):
		return e.outer6
	}
	return e.outer
}

// Underlay has a peer's addresses besides its endpoint.
type Underlay struct {
	// Private is that in a Network, whose members reach each other there.
	Network string
	Private netip.Addr
	// IPv6 is for the peers whose own endpoint is an IPv6 one.
	IPv6 netip.Addr
	// PrefersIPv6 says that it is known to work, so that two such peers use it too. Each then sends in one
	// family, as wireguard-go needs: after a packet to an IPv4 peer, it garbles an IPv6 peer's address.
	PrefersIPv6 bool
}

// NewPeerList returns the mesh of these peers.
func NewPeerList(peers []wgtypes.PeerConfig, underlays map[wgtypes.Key]Underlay) *PeerList {
	r := &PeerList{}
	for _, peer := range peers {
		e := entry{key: peer.PublicKey.String()}
		var allowed []string
		for _, ips := range peer.AllowedIPs {
			allowed = append(allowed, ips.String())
		}
		slices.Sort(allowed)
		for _, ips := range allowed {
			e.live += e.key + " " + ips + "\n"
		}
		start := e.key + " " + strings.Join(allowed, ",") + " "
		if e.outer = start + "-"; peer.Endpoint != nil {
			e.outer, e.lacksIPv4 = start+peer.Endpoint.String(), peer.Endpoint.IP.To4() == nil
		}
		underlay := underlays[peer.PublicKey]
		if underlay.Private.IsValid() {
			e.inner, e.network = start+netip.AddrPortFrom(underlay.Private, Port).String(), underlay.Network
		}
		if underlay.IPv6.IsValid() && !e.lacksIPv4 {
			e.outer6, e.prefersIPv6 = start+netip.AddrPortFrom(underlay.IPv6, Port).String(), underlay.PrefersIPv6
		}
		r.peers = append(r.peers, e)
	}
	slices.SortFunc(r.peers, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	return r
}

// Has reports whether the key is a peer's. A nil PeerList has none.
func (r *PeerList) Has(key string) bool { return r.find(key).key != "" }

func (r *PeerList) find(key string) entry {
	if r == nil {
		return entry{}
	}
	if i, found := slices.BinarySearchFunc(r.peers, key, func(e entry, key string) int { return strings.Compare(e.key, key) }); found {
		return r.peers[i]
	}
	return entry{}
}

// Digest sums up a node's peers, so that comparing them costs one line.
type Digest struct {
	// Saved covers the file that wg0 reads at boot.
	Saved string
	// Live covers wg0 itself. It leaves endpoints out, because they roam.
	Live string
}

// Digest returns what the node with the given key reports when it has this peer list.
func (r *PeerList) Digest(self string) Digest {
	saved, live := sha256.New(), sha256.New()
	own := r.find(self)
	var buffer []byte
	for i := range r.peers {
		if e := &r.peers[i]; e.key != self {
			buffer = append(append(buffer[:0], e.line(&own)...), '\n')
			saved.Write(buffer)
			buffer = append(buffer[:0], e.live...)
			live.Write(buffer)
		}
	}
	return Digest{Saved: hex.EncodeToString(saved.Sum(nil)), Live: hex.EncodeToString(live.Sum(nil))}
}

// Since returns what a node that has old must be told: "KEY ALLOWED ENDPOINT"
// for each new or changed peer, and a bare "KEY" for each that left. With a nil
// old, that is every peer.
func (r *PeerList) Since(old *PeerList, self string) []string {
	own, formerOwn := r.find(self), old.find(self)
	var had []entry
	var changes []string
	if old != nil {
		had = old.peers
	} else {
		changes = make([]string, 0, len(r.peers))
	}
	for i := range r.peers {
		e, was := &r.peers[i], ""
		for ; len(had) > 0 && had[0].key <= e.key; had = had[1:] {
			if had[0].key == e.key {
				was = had[0].line(&formerOwn)
			} else {
				changes = append(changes, had[0].key)
			}
		}
		if line := e.line(&own); e.key != self && line != was {
			changes = append(changes, line)
		}
	}
	for _, e := range had {
		changes = append(changes, e.key)
	}
	return changes
}
