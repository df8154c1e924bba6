package main

import (
	"os"
	"path/filepath"

	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

// checkTracePath refuses a --trace that could not be saved, before the run that it is for.
func checkTracePath(path string) error {
	if path == "" || path == "-" {
		return notStdout("trace", path)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return provisioner.Refusef("--trace needs a file, and %s is a folder", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return provisioner.Refusef("--trace: there is no folder %s", filepath.Dir(path))
	}
	return nil
}

// reportTimes does what --timings and --trace ask for, also after a run that failed.
func (a *app) reportTimes(f *changeFlags, spans []graph.Span) {
	if f.timings {
		_ = a.conclude(ui.CriticalPath(spans)...) // the run's own result follows
	}
	if f.trace == "" || len(spans) == 0 {
		return
	}
	trace, err := ui.Trace(spans)
	if err == nil {
		err = atomicfile.Write(f.trace, trace, 0o644)
	}
	if err != nil {
		ui.Warnings(a.errOut, []string{"the trace was not saved: " + err.Error()})
	}
}
