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
	key      string
	seat     wireguard.Seat
	endpoint netip.AddrPort
	inside   wireguard.Inside
}

// peerOf is zero for a node that has no key, or has retired.
func peerOf(n *state.Node) peer {
	if n.MeshKey == "" || n.Stage == state.Retired {
		return peer{}
	}
	return peer{n.MeshKey, n.Seat, n.Endpoint, wireguard.Inside{Network: n.Provider, Address: n.Private.Addr()}}
}

// Roster returns the mesh: every node that has a key and has not retired, and the guests.
func Roster(s *state.State) *wireguard.Roster {
	var peers []wgtypes.PeerConfig
	private := map[wgtypes.Key]wireguard.Inside{}
	for i := range s.Nodes {
		p := peerOf(&s.Nodes[i])
		if key, err := wgtypes.ParseKey(p.key); err == nil {
			peers, private[key] = append(peers, wireguard.Peer(key, p.seat, p.endpoint)), p.inside
		}
	}
	for _, guest := range s.Guests {
		for i, text := range guest.Keys {
			if key, err := wgtypes.ParseKey(text); err == nil {
				peers = append(peers, wireguard.GuestPeer(key, wireguard.GuestAddress(guest.Address, i)))
			}
		}
	}
	return wireguard.NewRoster(peers, private)
}

// Rosters lets all nodes share one Roster for as long as the mesh stays the same.
type Rosters struct {
	mu     sync.Mutex
	from   *state.State
	latest *wireguard.Roster
}

// Of is Roster.
func (r *Rosters) Of(s *state.State) *wireguard.Roster {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.from == nil || r.from != s && !sameMesh(r.from, s) {
		r.latest = Roster(s)
	}
	r.from = s
	return r.latest
}

func sameMesh(a, b *state.State) bool {
	same := len(a.Nodes) == len(b.Nodes) && reflect.DeepEqual(a.Guests, b.Guests)
	for i := 0; same && i < len(a.Nodes); i++ {
		same = peerOf(&a.Nodes[i]) == peerOf(&b.Nodes[i])
	}
	return same
}
