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
	peer.AllowedIPs = append(peer.AllowedIPs, IPNet(allocation.Pods))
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
	// outer is "KEY ALLOWED ENDPOINT", and inner that for the others in its private network.
	outer, inner, network string
}

func (e *entry) line(network string) string {
	if e.inner != "" && e.network == network {
		return e.inner
	}
	return e.outer
}

// Inside is a peer's place in a private network, whose members reach each other there.
type Inside struct {
	Network string
	Address netip.Addr
}

// NewPeerList returns the mesh of these peers.
func NewPeerList(peers []wgtypes.PeerConfig, private map[wgtypes.Key]Inside) *PeerList {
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
			e.outer = start + peer.Endpoint.String()
		}
		if inside := private[peer.PublicKey]; inside.Address.IsValid() {
			e.inner, e.network = start+netip.AddrPortFrom(inside.Address, Port).String(), inside.Network
		}
		r.peers = append(r.peers, e)
	}
	slices.SortFunc(r.peers, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	return r
}

// Has reports whether the key is a peer's. A nil PeerList has none.
func (r *PeerList) Has(key string) bool { return r.find(key).key != "" }

// inside names the peer's private network, if it has one.
func (r *PeerList) inside(key string) string { return r.find(key).network }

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
	inside := r.inside(self)
	var buffer []byte
	for i := range r.peers {
		if e := &r.peers[i]; e.key != self {
			buffer = append(append(buffer[:0], e.line(inside)...), '\n')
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
	inside, wasInside := r.inside(self), old.inside(self)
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
				was = had[0].line(wasInside)
			} else {
				changes = append(changes, had[0].key)
			}
		}
		if line := e.line(inside); e.key != self && line != was {
			changes = append(changes, line)
		}
	}
	for _, e := range had {
		changes = append(changes, e.key)
	}
	return changes
}
