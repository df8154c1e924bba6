package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/events"
)

// Plain prints a line for each start, new wait, outcome, note and warning, and
// the nodes' output too if verbose. It returns when the channel closes. A
// failed write is ignored, since losing the display must not stop a run.
func Plain(stream <-chan events.Event, out io.Writer, verbose bool) {
	p := plainPrinter{verbose: verbose, running: map[[2]string]plainStep{}}
	for e := range stream {
		if text := p.describe(e); text != "" {
			_, _ = fmt.Fprintln(out, e.Time.Format(time.TimeOnly), joinSet(": ", Clean(e.Node), Clean(e.Step), text))
		}
	}
}

// JSONLines prints each event as a line of JSON until the channel closes. Like
// Plain, it ignores a failed write.
func JSONLines(stream <-chan events.Event, out io.Writer) {
	for e := range stream {
		_ = JSONLine(out, e)
	}
}

// JSONLine prints one value on a line of its own.
func JSONLine(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

type plainPrinter struct {
	verbose bool
	// running is keyed by node and step.
	running map[[2]string]plainStep
}

type plainStep struct {
	started time.Time
	wait    string
}

// describe returns nothing for an event that gets no line.
func (p plainPrinter) describe(e events.Event) string {
	id := [2]string{e.Node, e.Step}
	step := p.running[id]
	message := hanging(e.Message)
	switch e.Status {
	case events.Started:
		p.running[id] = plainStep{started: e.Time}
		return joinSet(": ", "started", message)
	case events.Waiting:
		if wait := waitText(message); wait != step.wait {
			p.running[id] = plainStep{started: step.started, wait: wait}
			return wait
		}
	case events.Done, events.Failed, events.Skipped:
		delete(p.running, id)
		return joinSet(": ", outcomeText(e, step.started), message)
	case events.Info:
		return message
	case events.Warning:
		return "warning: " + message
	case events.Output:
		if p.verbose {
			return "| " + message
		}
	}
	return ""
}

// outcomeText is "done in 3.2s". started is zero for a step that never ran.
func outcomeText(e events.Event, started time.Time) string {
	switch {
	case started.IsZero():
		return string(e.Status)
	case e.Status == events.Done:
		return "done in " + took(e.Time.Sub(started))
	default:
		return string(e.Status) + " after " + took(e.Time.Sub(started))
	}
}

// waitText reads well for both "the dpkg lock" and "waiting for the dpkg lock".
func waitText(message string) string {
	if message == "" || strings.HasPrefix(message, "waiting") {
		return cmp.Or(message, "waiting")
	}
	return "waiting for " + message
}
