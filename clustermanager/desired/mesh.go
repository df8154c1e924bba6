package desired

import (
	"net/netip"
	"reflect"
	"sync"

	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/wireguard"
)

// peer is all that the mesh knows of a node.
type peer struct {
	key        string
	allocation wireguard.Allocation
	endpoint   netip.AddrPort
	underlay   wireguard.Underlay
}

// peerOf is zero for a node that has no key, or has retired.
func peerOf(n *state.Node) peer {
	if n.MeshKey == "" || n.Stage == state.Retired {
		return peer{}
	}
	return peer{n.MeshKey, n.Allocation, n.Endpoint, wireguard.Underlay{Network: n.Provider, Private: n.Private.Addr(), IPv6: n.IPv6, PrefersIPv6: n.Host == nil}}
}

// PeerList returns the mesh: every node that has a key and has not retired, and the operator peers.
func PeerList(s *state.State) *wireguard.PeerList {
	var peers []wgtypes.PeerConfig
	underlays := map[wgtypes.Key]wireguard.Underlay{}
	for i := range s.Nodes {
		p := peerOf(&s.Nodes[i])
		if key, err := wgtypes.ParseKey(p.key); err == nil {
			peers, underlays[key] = append(peers, wireguard.Peer(key, p.allocation, p.endpoint)), p.underlay
		}
	}
	for _, operatorPeer := range s.OperatorPeers {
		for i, text := range operatorPeer.Keys {
			if key, err := wgtypes.ParseKey(text); err == nil {
				peers = append(peers, wireguard.OperatorPeer(key, wireguard.OperatorAddress(operatorPeer.Address, i)))
			}
		}
	}
	return wireguard.NewPeerList(peers, underlays)
}

// PeerLists lets all nodes share one PeerList for as long as the mesh stays the same.
type PeerLists struct {
	mu     sync.Mutex
	from   *state.State
	latest *wireguard.PeerList
}

// Of is PeerList.
func (r *PeerLists) Of(s *state.State) *wireguard.PeerList {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.from == nil || r.from != s && !sameMesh(r.from, s) {
		r.latest = PeerList(s)
	}
	r.from = s
	return r.latest
}

func sameMesh(a, b *state.State) bool {
	same := len(a.Nodes) == len(b.Nodes) && reflect.DeepEqual(a.OperatorPeers, b.OperatorPeers)
	for i := 0; same && i < len(a.Nodes); i++ {
		same = peerOf(&a.Nodes[i]) == peerOf(&b.Nodes[i])
	}
	return same
}
