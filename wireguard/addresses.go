// Package wireguard plans the mesh: its addresses, what wg0 is told, and the
// keys by which an operator's machine is a guest there.
package wireguard

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
)

// Port is where every node listens.
const Port = 51820

// overhead is WireGuard's header inside UDP and IPv6, so that the MTU holds
// whichever family a peer uses.
const overhead = 80

// MTU is the largest that wg0 can have on an underlay.
func MTU(underlay int) int { return underlay - overhead }

// Plan hands out addresses. The nth mesh address goes with the nth /24 of pods.
type Plan struct {
	Mesh, Pods netip.Prefix
	// Guests has the first address of each guest's block. Those fill the mesh from its end.
	Guests []netip.Addr
}

// Seat is one node's place in the plan.
type Seat struct {
	Address netip.Addr   `json:"address"`
	Pods    netip.Prefix `json:"pods"`
}

// Next returns the first free seat after the highest taken one, wrapping at
// the end, so that the address of a node that just left is not reused at once.
func (p Plan) Next(taken []Seat) (Seat, error) {
	size := min(1<<(32-p.Mesh.Bits())-2, 1<<max(24-p.Pods.Bits(), 0))
	for _, guest := range p.Guests {
		size = min(size, int(number(guest)-number(p.Mesh.Addr()))-1)
	}
	used := make(map[int]bool, len(taken))
	start := 0
	for _, seat := range taken {
		n := int(number(seat.Address)-number(p.Mesh.Addr())) - 1
		used[n] = true
		start = max(start, n+1)
	}
	for i := range size {
		if n := (start + i) % size; !used[n] {
			return Seat{
				Address: Nth(p.Mesh, n+1),
				Pods:    netip.PrefixFrom(Nth(p.Pods, n<<8), 24),
			}, nil
		}
	}
	return Seat{}, fmt.Errorf("the mesh range %s and the pod range %s have room for only %d nodes", p.Mesh, p.Pods, size)
}

// NextGuest returns the first address of the highest free block of GuestKeys addresses.
func (p Plan) NextGuest(taken []Seat) (netip.Addr, error) {
	for n := 1<<(32-p.Mesh.Bits()) - 1 - GuestKeys; n > 0; n -= GuestKeys {
		first := Nth(p.Mesh, n)
		if slices.ContainsFunc(taken, func(seat Seat) bool { return !seat.Address.Less(first) }) {
			break
		}
		if !slices.Contains(p.Guests, first) {
			return first, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("the mesh range %s has no room for another operator's machine, which takes %d addresses above the nodes'", p.Mesh, GuestKeys)
}

// Nth returns the address n after the start of an IPv4 range.
func Nth(r netip.Prefix, n int) netip.Addr {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], number(r.Addr())+uint32(n))
	return netip.AddrFrom4(b)
}

func number(a netip.Addr) uint32 { return binary.BigEndian.Uint32(a.AsSlice()) }
