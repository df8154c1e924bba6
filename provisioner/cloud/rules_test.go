package cloud

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/hk/hk/provisioner"
)

func TestBlockedAgreesWithTryingEveryPacket(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func(n int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(n)}) }
	rule := func() provisioner.Rule {
		from := 1 + random.IntN(4)
		r := provisioner.Rule{Protocol: "tcp", FromPort: from, ToPort: from + random.IntN(4)}
		r.Sources = []netip.Prefix{netip.PrefixFrom(address(random.IntN(8)), 29+random.IntN(4)).Masked()}
		return r
	}
	outcomes := map[bool]int{}
	for range 2000 {
		want, have := rule(), []provisioner.Rule{rule(), rule(), rule(), rule(), rule(), rule()}
		admitted := true
		for packet := range 64 {
			port, source := packet/8, address(packet%8)
			passes := func(r provisioner.Rule) bool {
				return r.FromPort <= port && port <= r.ToPort && r.Sources[0].Contains(source)
			}
			admitted = admitted && (!passes(want) || slices.ContainsFunc(have, passes))
		}
		outcomes[admitted]++
		if got := Blocked(Openings(have...), []provisioner.Rule{want}); (len(got) == 0) != admitted {
			t.Fatalf("%v against %v: got %q", want, have, got)
		}
	}
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Errorf("the cases are lopsided: %v", outcomes)
	}
}
