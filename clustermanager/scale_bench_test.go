//go:build linux

package clustermanager_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/ui" //nolint:depguard // The screen's memory is hk's too.
)

// asHK holds a Simulation in the process that is to be hk.
const asHK = "HK_BENCH_SIMULATION"

var (
	mostNodes = flag.Int("nodes", 1000, "the larger of BenchmarkCreate's clusters")
	hkFlags   = flag.String("hk", "", "test flags, such as -test.cpuprofile=FILE, for BenchmarkCreate's hk")
)

// cost is what one create took of hk's process.
type cost struct {
	// IdleMiB and PeakMiB are the most that was resident before the command, and by its end.
	IdleMiB, PeakMiB float64
	CPU              time.Duration
	// Keys has how long each key took to show on the screen, sorted.
	Keys []time.Duration
}

// BenchmarkCreate creates simulated clusters of two sizes, over real SSH and
// with the live screen on. hk has a process of its own, so that the nodes,
// their sshds and the cloud are in none of its figures.
func BenchmarkCreate(b *testing.B) {
	if given := os.Getenv(asHK); given != "" {
		var world clustermanager.Simulation
		must(b, json.Unmarshal([]byte(given), &world))
		data, err := json.Marshal(beHK(b, world))
		must(b, errors.Join(err, os.WriteFile(costFile(world), data, 0o600)))
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	var costs []cost
	fmt.Println("simulated nodes  idle MiB  peak MiB  CPU seconds  key to screen: median  99th percentile")
	for _, nodes := range []int{*mostNodes / 10, *mostNodes} {
		clustermanager.Simulate(b, nodes, func(world clustermanager.Simulation) {
			c := runHK(b, world)
			fmt.Printf("%15d  %8.0f  %8.0f  %11.1f  %21s  %15s\n", nodes, c.IdleMiB, c.PeakMiB, c.CPU.Seconds(), c.key(50), c.key(99))
			costs = append(costs, c)
		})
	}
	few, many := costs[0], costs[1]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(many.PeakMiB/few.PeakMiB, "memory-ratio")
	b.ReportMetric((many.PeakMiB-many.IdleMiB)/(few.PeakMiB-few.IdleMiB), "memory-above-idle-ratio")
	b.ReportMetric(float64(many.CPU)/float64(few.CPU), "CPU-ratio")
	b.ReportMetric(float64(many.key(50))/float64(few.key(50)), "key-ratio")
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (c cost) key(percentile int) time.Duration {
	return c.Keys[len(c.Keys)*percentile/100].Round(time.Millisecond)
}

func costFile(world clustermanager.Simulation) string { return filepath.Join(world.Home, "cost.json") }

func runHK(b *testing.B, world clustermanager.Simulation) (c cost) {
	given, err := json.Marshal(world)
	must(b, err)
	hk := exec.CommandContext(b.Context(), os.Args[0], append(strings.Fields(*hkFlags), "-test.run=^$", "-test.bench=^BenchmarkCreate$", "-test.benchtime=1x")...)
	hk.Env = append(os.Environ(), asHK+"="+string(given), "HCLOUD_ENDPOINT="+world.Hetzner)
	if out, err := hk.CombinedOutput(); err != nil {
		b.Fatalf("hk: %v\n%s", err, out)
	}
	data, err := os.ReadFile(costFile(world))
	must(b, errors.Join(err, json.Unmarshal(data, &c)))
	c.CPU = hk.ProcessState.UserTime() + hk.ProcessState.SystemTime()
	return c
}

// beHK does what hk cluster create does at a terminal.
func beHK(b *testing.B, world clustermanager.Simulation) (c cost) {
	debug.SetGCPercent(100) // Go's default, which TestMain has changed
	clustermanager.SpareMemory()
	c.IdleMiB = peakMiB(b)
	change, err := world.Create(b.Context())
	must(b, err)
	defer change.Close()
	_ = ui.Plan(io.Discard, change.Preview(b.Context()), false)

	service, user := events.NewService(), newTypist()
	stream, shown := service.Subscribe(), make(chan error)
	go func() { shown <- ui.Live("create", stream, user, user, func() {}) }()
	must(b, errors.Join(change.Run(b.Context(), service), <-shown))
	if c.PeakMiB, c.Keys = peakMiB(b), user.waits(); len(c.Keys) == 0 {
		b.Fatal("the screen answered no key")
	}
	return c
}

// peakMiB asks /proc, because getrusage counts the parent's memory from before the exec.
func peakMiB(b *testing.B) (kib float64) {
	status, err := os.ReadFile("/proc/self/status")
	must(b, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kib)
	must(b, err)
	return kib / 1024
}

// typist is a terminal whose user picks a row and lets go of it, in turn. Each changes the line of help.
type typist struct {
	pinned   bool
	changed  chan struct{}
	answered chan time.Duration
	pressed  time.Time
}

func newTypist() *typist {
	return &typist{changed: make(chan struct{}, 1), answered: make(chan time.Duration, 1<<16)}
}

func (t *typist) Read(p []byte) (int, error) {
	if t.pressed.IsZero() {
		time.Sleep(time.Second) // until there are rows
	} else {
		<-t.changed
		t.answered <- time.Since(t.pressed)
		time.Sleep(123 * time.Millisecond) // out of step with the frames
	}
	t.pressed = time.Now()
	return copy(p, []string{"j", "f"}[len(t.answered)%2]), nil
}

func (t *typist) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("ctrl+c stop")) && bytes.Contains(p, []byte("follow the run")) != t.pinned {
		t.pinned = !t.pinned
		t.changed <- struct{}{}
	}
	return len(p), nil
}

func (t *typist) waits() (waits []time.Duration) {
	for range len(t.answered) {
		waits = append(waits, <-t.answered)
	}
	slices.Sort(waits)
	return waits
}
