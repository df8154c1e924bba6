package wireguard

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"
)

func key(n int) wgtypes.Key { return sha256.Sum256([]byte{byte(n)}) }

// peer is node n. With port 0 it has no endpoint.
func peer(n int, port uint16) wgtypes.PeerConfig {
	var endpoint netip.AddrPort
	if port != 0 {
		endpoint = netip.AddrPortFrom(netip.MustParseAddr("2001:db8::1"), port)
	}
	return Peer(key(n), Allocation{
		Address: netip.AddrFrom4([4]byte{10, 240, 0, byte(n)}),
		Pods:    netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 244, byte(n), 0}), 24),
	}, endpoint)
}

func peerListOf(peers ...wgtypes.PeerConfig) *PeerList { return NewPeerList(peers, nil) }

func TestANodeIsToldOnlyWhatChanged(t *testing.T) {
	old := peerListOf(peer(1, 1), peer(2, 1), peer(3, 1), peer(4, 1))
	now := peerListOf(peer(5, 0), peer(3, 2), peer(2, 1), peer(1, 2))
	want := []string{
		key(3).String() + " 10.240.0.3/32,10.244.3.0/24 [2001:db8::1]:2",
		key(4).String(),
		key(5).String() + " 10.240.0.5/32,10.244.5.0/24 -",
	}
	slices.Sort(want)
	if got := now.Since(old, key(1).String()); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !now.Has(key(5).String()) || now.Has(key(4).String()) || (*PeerList)(nil).Has(key(5).String()) {
		t.Error("Has disagrees with the roster")
	}
}

func TestRoamingChangesOnlyTheSavedDigest(t *testing.T) {
	self := key(1).String()
	before := peerListOf(peer(1, 1), peer(2, 1)).Digest(self)
	if moved := peerListOf(peer(1, 1), peer(2, 2)).Digest(self); moved.Live != before.Live || moved.Saved == before.Saved {
		t.Errorf("a new endpoint took %v to %v", before, moved)
	}
	if grown := peerListOf(peer(1, 1), peer(2, 1), peer(3, 1)).Digest(self); grown.Live == before.Live {
		t.Error("a new peer left the live digest as it was")
	}
}

// The map stands for a node's saved peers, which it sums up sorted.
func TestChangesLeadToTheDigest(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	self, saved := key(1).String(), map[string]string{}
	var old *PeerList
	for round := range 200 {
		var peers []wgtypes.PeerConfig
		for _, n := range random.Perm(12)[:random.IntN(12)] {
			peers = append(peers, peer(n+2, uint16(random.IntN(3))))
		}
		now := NewPeerList(append(peers, peer(1, 1)), nil)
		for _, change := range now.Since(old, self) {
			if key, _, stays := strings.Cut(change, " "); stays {
				saved[key] = change + "\n"
			} else {
				delete(saved, key)
			}
		}
		file := strings.Join(slices.Sorted(maps.Values(saved)), "")
		if len(saved) != len(peers) || fmt.Sprintf("%x", sha256.Sum256([]byte(file))) != now.Digest(self).Saved {
			t.Fatalf("round %d left the node with\n%s", round, file)
		}
		old = now
	}
}

func TestOnlyOneNetworksPeersMeetInside(t *testing.T) {
	a, b, c := peer(1, 1), peer(2, 2), peer(3, 3)
	inside := func(network, address string) Underlay { return Underlay{Network: network, Private: netip.MustParseAddr(address)} }
	peerList := NewPeerList([]wgtypes.PeerConfig{a, b, c}, map[wgtypes.Key]Underlay{
		a.PublicKey: inside("one", "192.168.0.1"), b.PublicKey: inside("one", "192.168.0.2"), c.PublicKey: inside("two", "192.168.0.3"),
	})
	if told := strings.Join(peerList.Since(nil, a.PublicKey.String()), "\n"); !strings.Contains(told, "192.168.0.2:") || strings.Contains(told, "192.168.0.3") {
		t.Errorf("a is told:\n%s", told)
	}
}
