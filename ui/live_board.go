package ui

import (
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/events"
)

// board is what the events so far say about a run.
type board struct {
	// rows has the cluster's row first, then the nodes as they appeared.
	rows   []*nodeRow
	byNode map[string]*nodeRow
	// failures and notes (Info and Warning) are in order of arrival.
	failures, notes []events.Event
	start, now      time.Time
}

func (b *board) apply(e events.Event) {
	if b.start.IsZero() {
		b.start = e.Time
	}
	switch e.Status {
	case events.Info, events.Warning:
		b.notes = append(b.notes, e)
		// A note alone does not make its node a part of the run.
		if b.byNode[e.Node] == nil {
			return
		}
	case events.Failed:
		b.failures = append(b.failures, e)
	}
	b.row(e.Node).apply(e)
}

func (b *board) row(node string) *nodeRow {
	row := b.byNode[node]
	if row != nil {
		return row
	}
	row = &nodeRow{name: nodeLabel(node), steps: map[string]*stepRun{}}
	b.byNode[node] = row
	if node == "" {
		b.rows = slices.Insert(b.rows, 0, row)
	} else {
		b.rows = append(b.rows, row)
	}
	return row
}

func (b *board) counts() stepCounts {
	var sum stepCounts
	for _, row := range b.rows {
		sum.total += row.total
		sum.done += row.done
		sum.failed += row.failed
		sum.skipped += row.skipped
	}
	return sum
}

func (b *board) elapsed() time.Duration {
	if b.start.IsZero() {
		return 0
	}
	return b.now.Sub(b.start)
}

// byUrgency returns the rows with the failed ones first, then the busy ones.
func (b *board) byUrgency() []*nodeRow {
	var groups [rowStates][]*nodeRow
	for _, row := range b.rows {
		groups[row.state()] = append(groups[row.state()], row)
	}
	return slices.Concat(groups[:]...)
}

// census says what rows are left out: "190 more: 2 failed, 188 busy".
func census(rows []*nodeRow) string {
	var counts [rowStates]int
	for _, row := range rows {
		counts[row.state()]++
	}
	var parts []string
	for state, n := range counts {
		parts = append(parts, tally(n, rowState(state).String()))
	}
	return tally(len(rows), "more: ") + joinSet(", ", parts...)
}
