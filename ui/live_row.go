package ui

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/events"
)

// rowState is ordered by how much a row needs the user's eye.
type rowState int

const (
	rowFailed rowState = iota
	rowBusy
	rowQueued
	rowSkipped
	rowDone
	rowUnchanged
	rowStates
)

func (s rowState) String() string {
	return [rowStates]string{"failed", "busy", "queued", "skipped", "done", "unchanged"}[s]
}

type stepCounts struct{ total, done, failed, skipped int }

// stepRun is a step that has not ended.
type stepRun struct {
	name, wait string
	started    time.Time
}

// nodeRow is one node's part of a run. Its text is safe for a terminal.
type nodeRow struct {
	name, roles, address string
	stepCounts
	steps map[string]*stepRun
	// running is in order of start.
	running []*stepRun
	// wait is a wait outside any running step, until the node's next event.
	wait string
	// failure is the first, since later ones tend to follow from it.
	failure     string
	first, last time.Time
	output      outputRing
}

func (r *nodeRow) apply(e events.Event) {
	if e.Status != events.Output {
		r.wait = ""
	}
	name := Clean(e.Step)
	switch e.Status {
	case events.Described:
		r.roles, r.address = Clean(strings.Join(e.Roles, ",")), Clean(e.Address)
	case events.Planned:
		r.step(name)
	case events.Started:
		r.begin(r.step(name), e.Time)
		r.output.add(e.Status, joinSet(": ", name, e.Message))
	case events.Waiting:
		wait := waitText(Clean(e.Message))
		if step := r.steps[name]; slices.Contains(r.running, step) {
			step.wait = wait
		} else {
			r.wait = joinSet(": ", name, wait)
		}
	case events.Done, events.Failed, events.Skipped:
		step := r.step(name)
		r.end(step, e)
		r.output.add(e.Status, joinSet(": ", name, outcomeText(e, step.started), e.Message))
	default:
		r.output.add(e.Status, e.Message)
	}
}

// step counts a name that has ended as a new step: a command may run two plans.
func (r *nodeRow) step(name string) *stepRun {
	if r.steps[name] == nil {
		r.steps[name] = &stepRun{name: name}
		r.total++
	}
	return r.steps[name]
}

func (r *nodeRow) begin(step *stepRun, at time.Time) {
	if !slices.Contains(r.running, step) {
		r.running = append(r.running, step)
	}
	step.started = at
	if r.first.IsZero() {
		r.first = at
	}
}

func (r *nodeRow) end(step *stepRun, e events.Event) {
	delete(r.steps, step.name)
	r.running = slices.DeleteFunc(r.running, func(s *stepRun) bool { return s == step })
	switch e.Status {
	case events.Skipped:
		r.skipped++
		return
	case events.Failed:
		r.failed++
		if r.failure == "" {
			r.failure = joinSet(": ", step.name, Clean(e.Message))
		}
	default:
		r.done++
	}
	r.last = e.Time
}

func (r *nodeRow) state() rowState {
	switch {
	case r.failed > 0:
		return rowFailed
	case len(r.running) > 0 || r.wait != "":
		return rowBusy
	case len(r.steps) > 0:
		return rowQueued
	case r.skipped > 0:
		return rowSkipped
	case r.done > 0:
		return rowDone
	}
	return rowUnchanged
}

// activity is the step column: the failure, the latest running step, or the state.
func (r *nodeRow) activity() string {
	switch {
	case r.failure != "":
		return r.failure
	case len(r.running) > 0:
		step := r.running[len(r.running)-1]
		name := step.name
		if others := len(r.running) - 1; others > 0 {
			name += " and " + strconv.Itoa(others) + " more"
		}
		return joinSet(": ", name, step.wait)
	case r.wait != "":
		return r.wait
	case r.state() == rowSkipped:
		return strconv.Itoa(r.skipped) + " of " + strconv.Itoa(r.total) + " skipped"
	}
	return r.state().String()
}

func (r *nodeRow) waits() []string {
	var waits []string
	for _, step := range r.running {
		if step.wait != "" {
			waits = append(waits, joinSet(": ", step.name, step.wait))
		}
	}
	if r.wait != "" {
		waits = append(waits, r.wait)
	}
	return waits
}

// clock runs from the node's first start to its last end.
func (r *nodeRow) clock(now time.Time) string {
	switch {
	case r.first.IsZero():
		return ""
	case len(r.steps) > 0:
		return stopwatch(now.Sub(r.first))
	}
	return stopwatch(r.last.Sub(r.first))
}
