package autoscale

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// crowded has 1,000 nodes with ten pods each, and pending pods in Deployments of 50 with every kind of constraint.
func crowded(pending int) Input {
	c := newCluster()
	c.addPool("x", tainted, offer("medium", 4, 600), offer("huge", 32, 4000))
	c.Pools[0].Max, c.Pools[1].Max = 100_000, 100_000
	for i := range 1000 {
		c.pods(fmt.Sprint("old", i%100), 10, "190m", on(c.addNode("w", c.Pools[0].Offers[i%2]).Object.Name))
	}
	for i := range pending / 50 {
		app := fmt.Sprint("app", i)
		edits := []func(*corev1.Pod){tolerant, selecting(zoneKey, "b"), awayFrom(app, hostKey), spreadOver(zoneKey, 2), spreadOver(hostKey, 1), near("old1", zoneKey), func(*corev1.Pod) {}}
		c.pods(app, 50, fmt.Sprint(50+i%20*100, "m"), edits[i%len(edits)])
	}
	return c.Input
}

func BenchmarkDecide(b *testing.B) {
	took := map[int]time.Duration{}
	for _, pending := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(pending, " pending"), func(b *testing.B) {
			in := crowded(pending)
			for b.Loop() {
				if d := Decide(in); !d.Grows() || len(d.Unplaced) > 0 {
					b.Fatal(outline(d), reasons(d))
				}
			}
			took[pending] = b.Elapsed() / time.Duration(b.N)
			b.ReportMetric(float64(took[pending])/float64(took[1000]), "ratio")
		})
	}
}

// BenchmarkDecideToShrink has 1,000 nodes that are each a third full.
func BenchmarkDecideToShrink(b *testing.B) {
	c := newCluster()
	for i := range 1000 {
		c.pods(fmt.Sprint("app", i%100), 10, "66m", on(c.small().Object.Name))
	}
	for b.Loop() {
		if d := Decide(c.Input); len(d.Unneeded) < 600 {
			b.Fatalf("only %d nodes are unneeded", len(d.Unneeded))
		}
	}
}
