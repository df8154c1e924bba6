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
	inside := func(network, address string) Underlay {
		return Underlay{Network: network, Private: netip.MustParseAddr(address)}
	}
	peerList := NewPeerList([]wgtypes.PeerConfig{a, b, c}, map[wgtypes.Key]Underlay{
		a.PublicKey: inside("one", "192.168.0.1"), b.PublicKey: inside("one", "192.168.0.2"), c.PublicKey: inside("two", "192.168.0.3"),
	})
	if told := strings.Join(peerList.Since(nil, a.PublicKey.String()), "\n"); !strings.Contains(told, "192.168.0.2:") || strings.Contains(told, "192.168.0.3") {
		t.Errorf("a is told:\n%s", told)
	}
}

func TestWhichFamilyAPairUses(t *testing.T) {
	plan := Plan{Mesh: netip.MustParsePrefix("10.240.0.0/16"), Pods: netip.MustParsePrefix("10.244.0.0/14"), Mesh6: netip.MustParsePrefix("fd01::/64"), Pods6: netip.MustParsePrefix("fd02::/48")}
	const onlyIPv6, server, otherServer, host, onlyIPv4 = 0, 1, 2, 3, 4
	var peers []wgtypes.PeerConfig
	underlays := map[wgtypes.Key]Underlay{}
	for n := range 5 {
		endpoint, ipv6 := netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}), netip.MustParseAddr(fmt.Sprint("2001:db8::1", n))
		if n == onlyIPv6 {
			endpoint = ipv6
		}
		if peers = append(peers, Peer(key(n), plan.nth(256+n), netip.AddrPortFrom(endpoint, Port))); n != onlyIPv4 {
			underlays[key(n)] = Underlay{IPv6: ipv6, PrefersIPv6: n != host}
		}
	}
	for pair, want := range map[[2]int]string{
		{onlyIPv6, host}: "[2001:db8::13]", {host, onlyIPv6}: "[2001:db8::10]", {server, otherServer}: "[2001:db8::12]",
		{server, host}: "192.0.2.3", {host, server}: "192.0.2.1", {onlyIPv4, server}: "192.0.2.1",
	} {
		line := fmt.Sprintf("%s 10.240.1.%d/32,10.245.%d.0/24,fd01::10%[2]d/128,fd02:0:0:10%[3]d::/64 %s:51820", key(pair[1]), pair[1]+1, pair[1], want)
		if told := NewPeerList(peers, underlays).Since(nil, key(pair[0]).String()); !slices.Contains(told, line) {
			t.Errorf("%d is not told %s, but:\n%s", pair[0], line, strings.Join(told, "\n"))
		}
	}
}
