package topology

import (
	"fmt"
	"maps"
	"testing"
)

func TestEtcdSize(t *testing.T) {
	for _, c := range []struct{ masters, dedicated, members, want int }{
		{1, 0, 0, 1}, {2, 0, 0, 1}, {3, 0, 0, 3}, {4, 0, 0, 3}, {5, 0, 0, 5}, {9, 0, 0, 5},
		{3, 1, 0, 1}, {1, 3, 0, 3}, {1, 4, 0, 3}, {1, 7, 0, 7},
		{1, 0, 3, 3}, {5, 5, 1, 1},
	} {
		if got := EtcdSize(sized(c.masters, c.dedicated, 2, c.members)); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestEtcdIsSpreadOverLocations(t *testing.T) {
	allNodes := built(t, sized(5, 0, 0, 1))
	for i, location := range []string{"fsn1", "fsn1", "nbg1", "nbg1", "hel1"} {
		allNodes[i].Location = location
	}
	allNodes, err := Reconcile(sized(5, 0, 0, 3), allNodes, Hints{})
	if want := "m-03:entering m-05:entering"; motion(allNodes) != want {
		t.Errorf("got %q (%v), want %q", motion(allNodes), err, want)
	}
}

func hasQuorum(healthy map[string]bool) bool {
	up := 0
	for _, ok := range healthy {
		if ok {
			up++
		}
	}
	return 2*up > len(healthy)
}

// Every cluster of up to seven voters, in every state of health.
func TestWhoMayStopOrLeave(t *testing.T) {
	for size := 1; size <= 7; size++ {
		for bits := range 1 << size {
			healthy := map[string]bool{}
			for i := range size {
				healthy[fmt.Sprint(i)] = bits&(1<<i) != 0
			}
			for name := range healthy {
				rest := maps.Clone(healthy)
				rest[name] = false
				// A repair is never forbidden, and a lone member has nobody to wait for.
				if err := MayStop(healthy, name); (err == nil) != (hasQuorum(rest) || !healthy[name] || size == 1) {
					t.Errorf("stop %s of %v: got %v", name, healthy, err)
				}
				delete(rest, name)
				if err := MayRemove(healthy, name); (err == nil) != (hasQuorum(healthy) && hasQuorum(rest)) {
					t.Errorf("remove %s of %v: got %v", name, healthy, err)
				}
			}
			if err := MayRemove(healthy, "learner"); err != nil {
				t.Errorf("remove a learner of %v: %v", healthy, err)
			}
		}
	}
}
