package ui

import (
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/events"
)

func runTime(second int) time.Time { return time.Date(2026, 1, 2, 10, 0, second, 0, time.UTC) }

func eventAt(second int, node, step string, status events.Status, message string) events.Event {
	return events.Event{Time: runTime(second), Node: node, Step: step, Status: status, Message: message}
}

func streamOf(all ...events.Event) <-chan events.Event {
	stream := make(chan events.Event, len(all))
	for _, e := range all {
		stream <- e
	}
	close(stream)
	return stream
}

func TestPlainLines(t *testing.T) {
	run := []events.Event{
		eventAt(0, "m1", "join", events.Planned, ""),
		eventAt(0, "m1", "join", events.Started, ""),
		eventAt(0, "w1", "join", events.Started, ""),
		eventAt(1, "m1", "join", events.Waiting, "the API"),
		eventAt(1, "w1", "join", events.Waiting, "waiting for the API"),
		eventAt(2, "m1", "join", events.Waiting, "the API"),
		eventAt(3, "m1", "join", events.Output, "\x1b[1mhello"),
		eventAt(4, "m1", "join", events.Done, ""),
		eventAt(65, "w1", "join", events.Failed, "exit 1\nno route\n"),
		eventAt(65, "", "dns", events.Skipped, ""),
		eventAt(65, "w1", "", events.Warning, "slow clock"),
		eventAt(65, "", "", events.Info, "keep the key"),
	}
	const output = "10:00:03 m1: join: | hello\n"
	const all = `10:00:00 m1: join: started
10:00:00 w1: join: started
10:00:01 m1: join: waiting for the API
10:00:01 w1: join: waiting for the API
` + output + `10:00:04 m1: join: done in 4.0s
10:01:05 w1: join: failed after 1m5s: exit 1
    no route
10:01:05 dns: skipped
10:01:05 w1: warning: slow clock
10:01:05 keep the key
`
	for verbose, want := range map[bool]string{true: all, false: strings.Replace(all, output, "", 1)} {
		var out strings.Builder
		Plain(streamOf(run...), &out, verbose)
		if out.String() != want {
			t.Errorf("verbose=%v: got\n%swant\n%s", verbose, &out, want)
		}
	}
}

func TestJSONLinesAreOnePerEvent(t *testing.T) {
	var out strings.Builder
	JSONLines(streamOf(eventAt(0, "m1", "join", events.Failed, "<a>\nb"), eventAt(1, "", "", events.Info, "")), &out)
	want := `{"time":"2026-01-02T10:00:00Z","node":"m1","step":"join","status":"failed","message":"<a>\nb"}
{"time":"2026-01-02T10:00:01Z","status":"info"}
`
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}

func TestCleanGivesOneLine(t *testing.T) {
	if got := Clean("a\x1b[2J\r\nb\tc\x1b]0;title\a"); got != "a b c" {
		t.Errorf("got %q", got)
	}
}
