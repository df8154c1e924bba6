package ui

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/graph"
)

func someSpans() []graph.Span {
	at := func(seconds int64) time.Time { return time.Unix(1000+seconds, 0) }
	return []graph.Span{
		{Node: "a", Step: "packages", Began: at(0), Ended: at(4), Critical: true},
		{Node: "a", Step: "downloads", Began: at(1), Ended: at(2)},
		{Node: "a", Step: "cni", Began: at(2), Ended: at(3), Failed: true},
		{Step: "addons", Began: at(4), Ended: at(6), Critical: true},
	}
}

func TestCriticalPath(t *testing.T) {
	want := `The critical path: 2 of 4 steps, in 6.0s
    from     took  node     step
    0.0s     4.0s  a        packages
    4.0s     2.0s  cluster  addons`
	if got := strings.Join(CriticalPath(someSpans()), "\n"); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestTraceKeepsStepsApart(t *testing.T) {
	data, err := Trace(someSpans())
	var trace struct{ TraceEvents []traceEvent }
	if err != nil || json.Unmarshal(data, &trace) != nil {
		t.Fatal(err, string(data))
	}
	if want := []traceEvent{
		{"process_name", "M", 0, 0, 1, 0, traceArgs{Name: "a"}},
		{"packages", "X", 0, 4e6, 1, 1, traceArgs{Critical: true}},
		{"downloads", "X", 1e6, 1e6, 1, 2, traceArgs{}},
		{"cni", "X", 2e6, 1e6, 1, 2, traceArgs{Failed: true}},
		{"process_name", "M", 0, 0, 2, 0, traceArgs{Name: "cluster"}},
		{"addons", "X", 4e6, 2e6, 2, 1, traceArgs{Critical: true}},
	}; !slices.Equal(trace.TraceEvents, want) {
		t.Errorf("got %s", data)
	}
}
