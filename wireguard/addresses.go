// Package wireguard plans the mesh: its addresses, what wg0 is told, and the
// keys by which an operator's machine joins it.
package wireguard

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Port is where every node listens.
const Port = 51820

// overhead is WireGuard's header inside UDP and IPv6, so that the MTU holds
// whichever family a peer uses.
const overhead = 80

// MTU is the largest that wg0 can have on an underlay.
func MTU(underlay int) int { return underlay - overhead }

// LeastIPv6MTU is the smallest with which an interface can have IPv6.
const LeastIPv6MTU = 1280

// Plan hands out addresses. The nth mesh address goes with the nth /24 of pods, and the nth /64 if there is IPv6.
type Plan struct {
	Mesh, Pods, Mesh6, Pods6 netip.Prefix
	// OperatorPeers has the first address of each operator peer's block. Those fill the mesh from its end.
	OperatorPeers []netip.Addr
}

// Allocation is one node's place in the plan.
type Allocation struct {
	Address netip.Addr   `json:"address"`
	Pods    netip.Prefix `json:"pods"`
	// Address6 and Pods6 are zero in a cluster without IPv6.
	Address6 netip.Addr   `json:"address6,omitzero"`
	Pods6    netip.Prefix `json:"pods6,omitzero"`
}

// Addresses returns one for each of the cluster's families.
func (a Allocation) Addresses() []netip.Addr { return Valid(a.Address, a.Address6) }

// Valid returns those of the addresses or ranges that are not zero.
func Valid[T interface{ IsValid() bool }](all ...T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !one.IsValid() })
}

// Join returns those of the addresses or ranges that are not zero, with a separator between them.
func Join[T interface {
	IsValid() bool
	String() string
}](separator string, all ...T) string {
	var texts []string
	for _, one := range Valid(all...) {
		texts = append(texts, one.String())
	}
	return strings.Join(texts, separator)
}

func (p Plan) nth(n int) Allocation {
	allocation := Allocation{Address: Nth(p.Mesh, n+1), Pods: netip.PrefixFrom(Nth(p.Pods, n<<8), 24)}
	if p.Mesh6.IsValid() {
		address, pods := p.Mesh6.Addr().As16(), p.Pods6.Addr().As16()
		binary.BigEndian.PutUint32(address[12:], uint32(n+1))
		binary.BigEndian.PutUint16(pods[6:], uint16(n))
		allocation.Address6, allocation.Pods6 = netip.AddrFrom16(address), netip.PrefixFrom(netip.AddrFrom16(pods), 64)
	}
	return allocation
}

// Next returns the first free mesh allocation after the highest taken one, wrapping at
// the end, so that the address of a node that just left is not reused at once.
func (p Plan) Next(taken []Allocation) (Allocation, error) {
	size := min(1<<(32-p.Mesh.Bits())-2, 1<<max(24-p.Pods.Bits(), 0))
	for _, operatorPeer := range p.OperatorPeers {
		size = min(size, int(number(operatorPeer)-number(p.Mesh.Addr()))-1)
	}
	used := make(map[int]bool, len(taken))
	start := 0
	for _, allocation := range taken {
		n := int(number(allocation.Address)-number(p.Mesh.Addr())) - 1
		used[n] = true
		start = max(start, n+1)
	}
	for i := range size {
		if n := (start + i) % size; !used[n] {
			return p.nth(n), nil
		}
	}
	return Allocation{}, fmt.Errorf("the mesh range %s and the pod range %s have room for only %d nodes", p.Mesh, p.Pods, size)
}

// NextOperatorAddress returns the first address of the highest free block of OperatorKeys addresses.
func (p Plan) NextOperatorAddress(taken []Allocation) (netip.Addr, error) {
	for n := 1<<(32-p.Mesh.Bits()) - 1 - OperatorKeys; n > 0; n -= OperatorKeys {
		first := Nth(p.Mesh, n)
		if slices.ContainsFunc(taken, func(allocation Allocation) bool { return !allocation.Address.Less(first) }) {
			break
		}
		if !slices.Contains(p.OperatorPeers, first) {
			return first, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("the mesh range %s has no room for another operator's machine, which takes %d addresses above the nodes'", p.Mesh, OperatorKeys)
}

// Nth returns the address n after the start of an IPv4 range.
func Nth(r netip.Prefix, n int) netip.Addr {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], number(r.Addr())+uint32(n))
	return netip.AddrFrom4(b)
}

func number(a netip.Addr) uint32 { return binary.BigEndian.Uint32(a.AsSlice()) }
