package wireguard

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func planOf(mesh, pods string) Plan {
	return Plan{Mesh: netip.MustParsePrefix(mesh), Pods: netip.MustParsePrefix(pods)}
}

func allocation(t *testing.T, p Plan, count int) []Allocation {
	t.Helper()
	var allocations []Allocation
	for range count {
		next, err := p.Next(allocations)
		if err != nil {
			t.Fatalf("seat %d: %v", len(allocations)+1, err)
		}
		allocations = append(allocations, next)
	}
	return allocations
}

func TestAllocationsPairAddressesWithPodRanges(t *testing.T) {
	allocations := allocation(t, planOf("10.240.0.0/16", "10.244.0.0/14"), 257)
	for i, want := range map[int]string{0: "10.240.0.1 10.244.0.0/24", 1: "10.240.0.2 10.244.1.0/24", 256: "10.240.1.1 10.245.0.0/24"} {
		if got := allocations[i].Address.String() + " " + allocations[i].Pods.String(); got != want {
			t.Errorf("seat %d is %s, want %s", i, got, want)
		}
	}
}

func TestTheSmallerRangeIsTheLimit(t *testing.T) {
	for room, p := range map[int]Plan{6: planOf("10.0.0.0/29", "10.1.0.0/16"), 4: planOf("10.0.0.0/16", "10.1.0.0/22")} {
		if _, err := p.Next(allocation(t, p, room)); err == nil || !strings.Contains(err.Error(), "room for only") {
			t.Errorf("%v after %d seats: %v", p, room, err)
		}
	}
}

func TestAFreedAllocationIsTakenLast(t *testing.T) {
	p := planOf("10.0.0.0/16", "10.1.0.0/22")
	all := allocation(t, p, 4)
	if next, _ := p.Next(all[1:3]); next != all[3] {
		t.Errorf("got %v, want the unused %v", next, all[3])
	}
	if next, _ := p.Next(all[1:]); next != all[0] {
		t.Errorf("got %v, want the freed %v", next, all[0])
	}
}

func TestAllocationsNeverCollide(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	p := planOf("172.28.0.16/28", "172.29.16.0/20")
	var taken []Allocation
	for range 2000 {
		if len(taken) == 14 || len(taken) > 0 && random.IntN(5) < 2 {
			i := random.IntN(len(taken))
			taken = slices.Delete(taken, i, i+1)
			continue
		}
		next, err := p.Next(taken)
		inside := p.Mesh.Contains(next.Address.Prev()) && p.Mesh.Contains(next.Address.Next()) && p.Pods.Contains(next.Pods.Addr())
		clashes := slices.ContainsFunc(taken, func(s Allocation) bool { return s.Address == next.Address || s.Pods.Overlaps(next.Pods) })
		if err != nil || !inside || clashes {
			t.Fatalf("got %v (%v) beside %v", next, err, taken)
		}
		taken = append(taken, next)
	}
}

func TestOperatorPeersAndNodesNeverMeet(t *testing.T) {
	p := planOf("10.0.0.0/27", "10.1.0.0/16")
	allocations := allocation(t, p, 10)
	for _, want := range []string{"10.0.0.23", "10.0.0.15"} {
		first, err := p.NextOperatorAddress(allocations)
		if p.OperatorPeers = append(p.OperatorPeers, first); err != nil || first.String() != want {
			t.Fatalf("got %s and %v, want %s", first, err, want)
		}
	}
	if first, err := p.NextOperatorAddress(allocations); err == nil {
		t.Errorf("a guest got %s, among the nodes", first)
	}
	if next, err := p.Next(allocation(t, p, 14)); err == nil {
		t.Errorf("a node got %s, which is a guest's", next.Address)
	}
}
