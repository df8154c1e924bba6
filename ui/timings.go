package ui

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/graph"
)

// CriticalPath returns the steps that decided how long a run took, a line each.
func CriticalPath(spans []graph.Span) []string {
	if len(spans) == 0 {
		return nil
	}
	path := slices.DeleteFunc(slices.Clone(spans), func(s graph.Span) bool { return !s.Critical })
	width := 0
	for _, s := range path {
		width = max(width, len(nodeLabel(s.Node)))
	}
	origin := spans[0].Began
	lines := []string{
		fmt.Sprintf("The critical path: %d of %d steps, in %s", len(path), len(spans), took(path[len(path)-1].Ended.Sub(origin))),
		fmt.Sprintf("%8s %8s  %-*s  %s", "from", "took", width, "node", "step"),
	}
	for _, s := range path {
		lines = append(lines, fmt.Sprintf("%7.1fs %7.1fs  %-*s  %s", s.Began.Sub(origin).Seconds(), s.Ended.Sub(s.Began).Seconds(), width, nodeLabel(s.Node), s.Step))
	}
	return lines
}

// traceEvent is an entry of Chrome's trace event format. Its times are microseconds.
type traceEvent struct {
	Name     string    `json:"name"`
	Phase    string    `json:"ph"`
	Time     int64     `json:"ts"`
	Duration int64     `json:"dur"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Args     traceArgs `json:"args"`
}

type traceArgs struct {
	Name     string `json:"name,omitempty"`
	Critical bool   `json:"critical,omitempty"`
	Failed   bool   `json:"failed,omitempty"`
}

// Trace returns a run as a Chrome trace: each node a process, with a thread for each step that ran at once.
func Trace(spans []graph.Span) ([]byte, error) {
	type process struct {
		id int
		// busy has the time until which each thread is taken.
		busy []time.Time
	}
	processes := map[string]*process{}
	trace := []traceEvent{}
	for _, s := range spans {
		p := processes[s.Node]
		if p == nil {
			p = &process{id: len(processes) + 1}
			processes[s.Node] = p
			trace = append(trace, traceEvent{Name: "process_name", Phase: "M", Process: p.id, Args: traceArgs{Name: nodeLabel(s.Node)}})
		}
		thread := slices.IndexFunc(p.busy, func(until time.Time) bool { return !until.After(s.Began) })
		if thread < 0 {
			thread, p.busy = len(p.busy), append(p.busy, time.Time{})
		}
		p.busy[thread] = s.Ended
		trace = append(trace, traceEvent{
			Name: s.Step, Phase: "X", Time: s.Began.Sub(spans[0].Began).Microseconds(), Duration: s.Ended.Sub(s.Began).Microseconds(),
			Process: p.id, Thread: thread + 1, Args: traceArgs{Critical: s.Critical, Failed: s.Failed},
		})
	}
	return json.Marshal(struct {
		Events []traceEvent `json:"traceEvents"`
	}{trace})
}
