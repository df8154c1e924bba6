package ui

import (
	"fmt"
	"slices"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/hk/hk/clustermanager/events"
)

// BenchmarkLive compares what the screen takes for 1,000 nodes and for 100: to
// take in an event, to draw a frame, and to answer a key with a frame.
func BenchmarkLive(b *testing.B) {
	few, many := liveCosts(100), liveCosts(1000)
	fmt.Println("each   100 nodes  1,000 nodes")
	for i, what := range []string{"event", "frame", "key"} {
		fmt.Printf("%-5s  %9s  %11s\n", what, few[i], many[i])
		b.ReportMetric(float64(many[i])/float64(few[i]), what+"-ratio")
	}
	b.ReportMetric(0, "ns/op")
}

// liveCosts returns medians over a run in which every node has 25 steps, of 10 lines each.
func liveCosts(nodes int) (medians [3]time.Duration) {
	const steps = 25
	m := busyModel(nodes)
	m.Update(tea.WindowSizeMsg{Width: 160, Height: 50})
	var taken [3][]time.Duration
	measure := func(what, count int, work func()) {
		began := time.Now()
		work()
		taken[what] = append(taken[what], time.Since(began)/time.Duration(count))
	}
	life := slices.Concat([]events.Status{events.Planned, events.Started}, slices.Repeat([]events.Status{events.Output}, 10), []events.Status{events.Done})
	for step := range steps {
		for _, status := range life {
			var batch []events.Event
			for i := 1; i <= nodes; i++ {
				batch = append(batch, eventAt(step, workerName(i), fmt.Sprint("step ", step), status, "a line of what the node says"))
			}
			measure(0, nodes, func() { m.advance(batch, runTime(step)) })
			measure(1, 1, func() { m.advance(nil, runTime(step)); m.View() })
			measure(2, 1, func() { m.Update(tea.KeyMsg{Type: tea.KeyDown}); m.View() })
		}
	}
	for i, times := range taken {
		slices.Sort(times)
		medians[i] = times[len(times)/2]
	}
	return medians
}
