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
	inside     wireguard.Inside
}

// peerOf is zero for a node that has no key, or has retired.
func peerOf(n *state.Node) peer {
	if n.MeshKey == "" || n.Stage == state.Retired {
		return peer{}
	}
	return peer{n.MeshKey, n.Allocation, n.Endpoint, wireguard.Inside{Network: n.Provider, Address: n.Private.Addr()}}
}

// PeerList returns the mesh: every node that has a key and has not retired, and the operator peers.
func PeerList(s *state.State) *wireguard.PeerList {
	var peers []wgtypes.PeerConfig
	private := map[wgtypes.Key]wireguard.Inside{}
	for i := range s.Nodes {
		p := peerOf(&s.Nodes[i])
		if key, err := wgtypes.ParseKey(p.key); err == nil {
			peers, private[key] = append(peers, wireguard.Peer(key, p.allocation, p.endpoint)), p.inside
		}
	}
	for _, operatorPeer := range s.OperatorPeers {
		for i, text := range operatorPeer.Keys {
			if key, err := wgtypes.ParseKey(text); err == nil {
				peers = append(peers, wireguard.OperatorPeer(key, wireguard.OperatorAddress(operatorPeer.Address, i)))
			}
		}
	}
	return wireguard.NewPeerList(peers, private)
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
