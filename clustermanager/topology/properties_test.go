package topology

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func randomSpec(random *rand.Rand) spec.Cluster {
	for {
		c := sized(1+random.IntN(6), pick(random, 0, 0, 0, 1, 3, 4), random.IntN(5), pick(random, 0, 0, 0, 1, 3, 5))
		if c = ofType(c, pick(random, "cx23", "cx23", "cx23", "cx33")); c.Validate() == nil {
			return c
		}
	}
}

func randomHints(random *rand.Rand, allNodes []state.Node) Hints {
	hints := Hints{Down: map[string]bool{}, Hold: random.IntN(2) == 0}
	for _, n := range allNodes {
		hints.Down[n.Name] = n.Member() && random.IntN(10) == 0
		switch random.IntN(30) {
		case 0:
			hints.Remove = n.Name
		case 1:
			hints.Replace = []string{n.Name}
		}
	}
	return hints
}

// Each seed is a cluster's life: changes, of which some are left unfinished.
func TestRandomChanges(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var allNodes []state.Node
		for change := range 10 {
			c, hints, before := randomSpec(random), randomHints(random, allNodes), slices.Clone(allNodes)
			next, err := Reconcile(c, allNodes, hints)
			if !reflect.DeepEqual(allNodes, before) {
				t.Fatalf("seed %d: the caller's roster was written to", seed)
			}
			if err != nil {
				if _, err := Reconcile(c, allNodes, Hints{}); err != nil {
					t.Fatalf("seed %d: refused though every node works: %v", seed, err)
				}
				continue
			}
			again, err := Reconcile(c, next, hints)
			if err == nil && !reflect.DeepEqual(again, next) {
				err = fmt.Errorf("a second time gives %s", motion(again))
			}
			if err := errors.Join(err, checkNodes(c, allNodes, next), checkPlacement(c, allNodes, next, hints)); err != nil {
				t.Fatalf("seed %d, change %d, from %q to %q with %+v: %v", seed, change, motion(allNodes), motion(next), hints, err)
			}
			if allNodes = next; random.IntN(3) > 0 {
				allNodes = finished(c, next)
				for i := range allNodes {
					if allNodes[i].Location == "" {
						allNodes[i].Location = pick(random, "fsn1", "nbg1", "hel1")
					}
				}
			}
		}
	}
}

func count(allNodes []state.Node, match func(state.Node) bool) int {
	return len((&state.State{Nodes: allNodes}).Where(match))
}

func checkNodes(c spec.Cluster, before, after []state.Node) error {
	for i, n := range after {
		if i < len(before) && (before[i].Name != n.Name || before[i].Allocation != n.Allocation || before[i].Stage != n.Stage || before[i].HasEtcd() && !n.HasEtcd()) {
			return fmt.Errorf("%s was forgotten or changed, where only a step may do that", before[i].Name)
		}
		if count(after, func(other state.Node) bool { return other.Name == n.Name || other.Allocation == n.Allocation }) != 1 {
			return fmt.Errorf("%s shares its name or address", n.Name)
		}
	}
	for _, pool := range c.Pools {
		if staying := count(after, func(n state.Node) bool { return n.Pool == pool.Name && !n.Leaving }); staying != pool.Count {
			return fmt.Errorf("%d stay in the pool %s, want %d", staying, pool.Name, pool.Count)
		}
	}
	if count(after, func(n state.Node) bool { return n.IsMaster() && !n.Leaving }) == 0 {
		return errors.New("no master stays")
	}
	return nil
}

func checkPlacement(c spec.Cluster, before, after []state.Node, hints Hints) error {
	if members := count(after, state.Node.KeepsEtcd); members != EtcdSize(c) || members%2 == 0 {
		return fmt.Errorf("etcd gets %d members, want %d", members, EtcdSize(c))
	}
	had := func(i int) state.Node {
		if i < len(before) {
			return before[i]
		}
		return state.Node{}
	}
	neighbours := func(n state.Node) int {
		return count(after, func(other state.Node) bool {
			return other.KeepsEtcd() && other.Location == n.Location && other.Name != n.Name
		})
	}
	for i, n := range after {
		if !n.KeepsEtcd() {
			continue
		}
		given := !had(i).KeepsEtcd()
		if n.Leaving || given && hints.Down[n.Name] {
			return fmt.Errorf("%s gets etcd, and is leaving or down", n.Name)
		}
		for j, other := range after {
			if other.KeepsEtcd() || other.Leaving || hints.Down[other.Name] {
				continue
			}
			free := given && rank(&other) == rank(&n) && !had(i).HasEtcd() && n.Replaces == ""
			switch {
			case rank(&other) < rank(&n):
				return fmt.Errorf("%s has etcd, and %s suits it better", n.Name, other.Name)
			case given && rank(&other) == rank(&n) && had(j).KeepsEtcd():
				return fmt.Errorf("etcd moves from %s to %s for nothing", other.Name, n.Name)
			case free && n.Stage != state.Ready && other.Stage == state.Ready:
				return fmt.Errorf("the unfinished %s gets etcd, and not %s", n.Name, other.Name)
			case free && n.Stage == other.Stage && other.Location != n.Location && neighbours(n) > neighbours(other):
				return fmt.Errorf("%s gets etcd, and %s would spread it wider", n.Name, other.Name)
			}
		}
	}
	return nil
}

func TestANewTypeReplacesEveryNodeInTurn(t *testing.T) {
	for seed := range uint64(50) {
		c := randomSpec(rand.New(rand.NewPCG(seed, 0)))
		allNodes := built(t, c)
		c = ofType(c, "other")
		for range len(allNodes) {
			next, err := Reconcile(c, allNodes, Hints{})
			if err != nil || count(next, state.Node.InMotion) != 2 {
				t.Fatalf("seed %d: got %q (%v), want one node and its successor", seed, motion(next), err)
			}
			allNodes = finished(c, next)
		}
		if left := Outdated(c, allNodes); len(left) > 0 {
			t.Errorf("seed %d: %v are left", seed, left)
		}
	}
}
