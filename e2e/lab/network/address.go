//go:build linux

package network

import (
	"fmt"
	"net/netip"
)

// Gateway is the lab's own address, in the range set aside for benchmarks.
const Gateway = "198.18.0.1"

// Gateway6 is the lab's own IPv6 address, in the range for documentation.
const Gateway6 = "2001:db8::1"

// A Slot is a machine's place in the network. It decides the machine's
// addresses and the name of its port on the bridge.
type Slot uint16

// The slots that machines can have. The gateway is 1.
const (
	FirstSlot Slot = 2
	LastSlot  Slot = 0xfffe
)

// IPv4 returns the machine's address.
func (s Slot) IPv4() netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, byte(s >> 8), byte(s)})
}

// IPv6 returns the machine's /64, of which it has the address ::1.
func (s Slot) IPv6() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0, 0, byte(s >> 8), byte(s)}), 64)
}

func (s Slot) host6() netip.Addr { return s.IPv6().Addr().Next() }

func (s Slot) port() string { return fmt.Sprintf("port%d", s) }

func (s Slot) mac() string { return fmt.Sprintf("02:00:c6:12:%02x:%02x", byte(s>>8), byte(s)) }
