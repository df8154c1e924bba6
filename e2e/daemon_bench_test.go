//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkIdleDaemon reports what a daemon holds and asks for over 500 rounds
// in which nothing is wrong, and the ratios of the last figures to the first.
func BenchmarkIdleDaemon(b *testing.B) {
	o := newOperator(b, "idle")
	o.must("create", o.name, "--access", "mesh")
	before, err := faults().Counts(o.Context())
	labCheck(b, err)
	daemon := o.start("daemon", "--interval", "1ms", "--listen", "127.0.0.1:0")
	address := o.listening(daemon)

	var first []float64
	fmt.Println("rounds  resident MiB  goroutines  descriptors  cloud requests")
	for mark := 50.0; mark <= 500; mark += 50 {
		var rounds float64
		o.eventually("more rounds", func() error {
			rounds = o.metric(address, "hk_rounds_total")
			return same(fmt.Sprint(rounds >= mark), "true")
		})
		counts, err := faults().Counts(o.Context())
		labCheck(b, err)
		held := []float64{o.metric(address, "process_resident_memory_bytes") / (1 << 20), o.metric(address, "go_goroutines"), o.metric(address, "process_open_fds")}
		fmt.Printf("%6.0f  %12.1f  %10.0f  %11.0f  %14d\n", rounds, held[0], held[1], held[2], counts.Total-before.Total)
		if first == nil {
			first = held
		}
		for i, name := range []string{"memory", "goroutines", "descriptors"} {
			b.ReportMetric(held[i]/first[i], name+"-ratio")
		}
		// At the default interval, an hour has 60 rounds.
		b.ReportMetric(float64(counts.Total-before.Total)*60/rounds, "requests/h")
	}
	b.ReportMetric(0, "ns/op")
	if said := daemon.said(); strings.Contains(said, "kind=began") || o.metric(address, "hk_cluster_healthy") != 1 {
		b.Fatalf("the daemon was not idle:\n%s", said)
	}
}
