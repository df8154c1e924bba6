package autoscale

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// world is a cluster with a scheduler of its own, which shares no code with the model.
type world struct {
	*cluster
	random *rand.Rand
	// limit is the monthly one, in cents.
	limit int64
}

func newWorld(seed uint64, limited bool) *world {
	w := &world{cluster: newCluster(), random: rand.New(rand.NewPCG(seed, 0)), limit: Unlimited}
	w.addPool("x", tainted, offer("medium", 4, 600))
	for i := range w.Pools {
		p := &w.Pools[i]
		p.Min, p.Spares, p.Reuses = w.random.IntN(2), w.random.IntN(2), w.random.IntN(2) == 0
		if limited {
			p.Max, w.limit = 2+w.random.IntN(5), int64(2000+w.random.IntN(6000))
		}
	}
	return w
}

func (w *world) addLoad() {
	for range 1 + w.random.IntN(6) {
		app := fmt.Sprint("app", w.random.Uint32())
		edits := []func(*corev1.Pod){tolerant, withPort, awayFrom(app, hostKey), selecting(zoneKey, "b"), selecting("pool", "x"), func(*corev1.Pod) {}}
		w.pods(app, 1+w.random.IntN(8), []string{"100m", "500m", "900m", "1500m", "3", "7", "9"}[w.random.IntN(7)], edits[w.random.IntN(6)], edits[w.random.IntN(6)])
	}
}

func millis(p corev1.Pod) int64 { return p.Spec.Containers[0].Resources.Requests.Cpu().MilliValue() }

// room returns the share of a node that would be left with the pod on it. That is negative if it may not run there.
func (w *world) room(p corev1.Pod, n *corev1.Node) float64 {
	left := n.Status.Allocatable.Cpu().MilliValue() - millis(p)
	for _, other := range w.Workload.Pods {
		if other.Spec.NodeName != n.Name {
			continue
		} else if p.Spec.Affinity != nil && other.Labels["app"] == p.Labels["app"] || p.Spec.Containers[0].Ports != nil && other.Spec.Containers[0].Ports != nil {
			return -1
		}
		left -= millis(other)
	}
	for key, value := range p.Spec.NodeSelector {
		if n.Labels[key] != value {
			return -1
		}
	}
	if n.Spec.Taints != nil && p.Spec.Tolerations == nil {
		return -1
	}
	return float64(left) / float64(n.Status.Allocatable.Cpu().MilliValue())
}

// schedule puts the pending pods, in any order, each on the emptiest node.
func (w *world) schedule() {
	for _, i := range w.random.Perm(len(w.Workload.Pods)) {
		p, most := w.Workload.Pods[i], -1e-9
		for _, n := range w.Nodes {
			if room := w.room(p, n.Object); p.Spec.NodeName == "" && !n.Spare && !n.Object.Spec.Unschedulable && room > most {
				most, w.Workload.Pods[i].Spec.NodeName = room, n.Object.Name
			}
		}
	}
}

func (w *world) node(name string) *Node {
	return &w.Nodes[slices.IndexFunc(w.Nodes, func(n Node) bool { return n.Object.Name == name })]
}

func (w *world) cost() (cents int64) {
	for _, n := range w.Nodes {
		cents += n.Monthly.Cents
	}
	return cents
}

func (w *world) decide() Decision {
	w.Budget = w.limit - w.cost()
	return Decide(w.Input)
}

// minute lets one pass, with a decision that is carried out whole.
func (w *world) minute() Decision {
	w.schedule()
	d := w.decide()
	for i, n := range w.Nodes {
		if since, unneeded := d.Unneeded[n.Object.Name]; unneeded {
			w.Nodes[i].unneededSince(since)
		} else if d.Unneeded != nil {
			n.Object.Annotations = nil
		}
	}
	for _, a := range d.Actions {
		offers := w.Pools[slices.IndexFunc(w.Pools, func(p Pool) bool { return p.Name == a.Pool })].Offers
		for range a.Count {
			w.addNode(a.Pool, offers[slices.IndexFunc(offers, func(o Offer) bool { return o.Quote == a.Offer })]).Spare = a.Verb == OrderSpare
		}
		for _, name := range a.Nodes {
			if a.Verb == Take {
				w.node(name).Spare = false
			} else {
				w.drain(name, a.Verb)
			}
		}
	}
	w.Now = w.Now.Add(time.Minute)
	return d
}

// drain does as the engine: it looks for pending pods before the node is gone, and may then keep it.
func (w *world) drain(name string, verb Verb) {
	n := w.node(name)
	n.Phase, n.Object.Spec.Unschedulable, n.Object.Annotations = Draining, true, nil
	for i, p := range w.Workload.Pods {
		if p.Spec.NodeName == name {
			w.Workload.Pods[i].Spec.NodeName = ""
		}
	}
	w.schedule()
	kept := slices.ContainsFunc(w.decide().Actions, func(a Action) bool { return a.Verb == Keep })
	switch n.Phase, n.Object.Spec.Unschedulable = Ready, false; {
	case kept:
		n.Keep = "it was kept"
	case verb == Return:
		n.Spare = true
	default:
		w.Nodes = slices.DeleteFunc(w.Nodes, func(n Node) bool { return n.Object.Name == name })
	}
}

func (w *world) dropLoad() {
	w.Workload.Pods = slices.DeleteFunc(w.Workload.Pods, func(corev1.Pod) bool { return w.random.IntN(2) == 0 })
}

const seeds = 100

func TestNoLimitIsEverPassed(t *testing.T) {
	reached := 0
	for seed := range uint64(seeds) {
		w := newWorld(seed, true)
		for minute := range 40 {
			if minute%13 == 0 {
				w.dropLoad()
				w.addLoad()
			}
			w.minute()
			for _, p := range w.Pools {
				machines := len(slices.DeleteFunc(slices.Clone(w.Nodes), func(n Node) bool { return n.Pool != p.Name }))
				if machines > p.Max || w.cost() > w.limit {
					t.Fatalf("seed %d: pool %s has %d of %d machines, and all cost %d of %d", seed, p.Name, machines, p.Max, w.cost(), w.limit)
				} else if machines == p.Max {
					reached++
				}
			}
		}
	}
	if reached == 0 {
		t.Error("no pool ever reached its max")
	}
}

func TestEveryPodThatFitsAPoolIsPlaced(t *testing.T) {
	for seed := range uint64(seeds) {
		w := newWorld(seed, false)
		w.addLoad()
		for range 8 {
			w.minute()
		}
		unplaced := 0
		for _, p := range w.Workload.Pods {
			fits := slices.ContainsFunc(slices.Concat(w.Pools[0].Offers, w.Pools[1].Offers), func(o Offer) bool { return w.room(p, o.Object) >= 0 })
			if fits != (p.Spec.NodeName != "") {
				t.Fatalf("seed %d: %s fits a pool: %t, and is on %q", seed, p.Name, fits, p.Spec.NodeName)
			} else if !fits {
				unplaced++
			}
		}
		if got := w.decide().UnplacedPods(); got != unplaced {
			t.Fatalf("seed %d: %d pods are given a reason, and %d fit nowhere", seed, got, unplaced)
		}
	}
}

func TestSteadyLoadDoesNotFlap(t *testing.T) {
	removals := 0
	for seed := range uint64(seeds) {
		w := newWorld(seed, seed%2 == 0)
		w.addLoad()
		for range 8 {
			w.minute()
		}
		w.dropLoad()
		// A removal may free a part of the limit that waiting pods then use, which is no flapping.
		waiting := w.minute().UnplacedPods() > 0 && seed%2 == 0
		for minute, shrunk := 0, false; minute < 60; minute++ {
			d := w.minute()
			if shrunk && d.Grows() && !waiting || minute > 50 && len(d.Actions) > 0 {
				t.Fatalf("seed %d: in minute %d, %s", seed, minute, outline(d))
			}
			if slices.ContainsFunc(d.Actions, func(a Action) bool { return a.Reason == Unneeded }) {
				shrunk, removals = true, removals+1
			}
		}
	}
	if removals < seeds/2 {
		t.Errorf("only %d decisions removed a node", removals)
	}
}
