package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

// result is the last line that -o json prints for a change, and for any command that fails.
type result struct {
	Time time.Time `json:"time"`
	// Status is always "result", which tells it from the events before it.
	Status   string `json:"status"`
	ExitCode int    `json:"exitCode"`
	Error    string `json:"error,omitempty"`
	// Problems are those of a cluster file.
	Problems spec.Problems `json:"problems,omitempty"`
	*runResult
}

// runResult describes a change that got as far as its run.
type runResult struct {
	Cluster string `json:"cluster"`
	Changed bool   `json:"changed"`
}

func (a *app) printResult(code int, err error) error {
	if a.settings == nil || !a.wantsJSON() || err == nil && a.ran == nil {
		return nil
	}
	r := result{Time: time.Now(), Status: "result", ExitCode: code, runResult: a.ran}
	if err != nil {
		r.Error = err.Error()
		r.Problems, _ = errors.AsType[spec.Problems](err)
	}
	return ui.JSONLine(a.out, r)
}

// conclude prints the lines that end a run, as events where those were asked for.
func (a *app) conclude(lines ...string) (err error) {
	for _, line := range lines {
		if a.wantsJSON() {
			err = ui.JSONLine(a.out, events.Event{Time: time.Now(), Status: events.Info, Message: line})
		} else {
			_, err = fmt.Fprintln(a.out, ui.Clean(line))
		}
		if err != nil {
			return fmt.Errorf("the run has ended, but its result cannot be printed: %w", err)
		}
	}
	return nil
}

// notStdout refuses - as the path of a flag that cannot write to standard output.
func notStdout(flag, path string) error {
	if path == "-" {
		return provisioner.Refusef("--%s cannot write to standard output: name a file", flag)
	}
	return nil
}
