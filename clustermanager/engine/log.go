package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// keptLogs is how many runs' logs a cluster keeps.
const keptLogs = 50

// RunError is a run that began and did not finish.
type RunError struct {
	// Problems are the failed steps, without secrets.
	Problems    []string
	Interrupted bool
	Log, Resume string
	Servers     int
	Monthly     provisioner.Price
}

func (e *RunError) Error() string {
	const most = 10
	lines := slices.Clone(e.Problems[:min(len(e.Problems), most)])
	if more := len(e.Problems) - most; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which are in the log", more))
	}
	if e.Interrupted {
		lines = append(lines, "interrupted")
	}
	lines = append(lines, "  log:    "+e.Log)
	if e.Servers > 0 {
		lines = append(lines, fmt.Sprintf("  billed: %d servers%s", e.Servers, e.Monthly.Suffix()))
	}
	return strings.Join(append(lines, "  resume: "+e.Resume), "\n")
}

// logged does work with a log file open, and turns its problems into a RunError.
func (r *run) logged(ctx context.Context, work func() []error) error {
	folder := filepath.Join(r.Store.Folder(r.Name()), "logs")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if old, _ := os.ReadDir(folder); len(old) >= keptLogs {
		_ = os.Remove(filepath.Join(folder, old[0].Name()))
	}
	path := filepath.Join(folder, time.Now().UTC().Format("2006-01-02T15-04-05.log"))
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	r.events.Record(log)
	defer func() { _, _ = r.events.Close(), log.Close() }()

	problems := work()
	if len(problems) == 0 && ctx.Err() == nil {
		return nil
	}
	s := r.State()
	saved, _ := r.Store.Load(r.Name()) // on a full disk, that lags behind
	failure := &RunError{
		Interrupted: ctx.Err() != nil, Log: path, Resume: resumption(cmp.Or(saved, s)), Monthly: s.Monthly(),
		Servers: len(s.Where(func(n state.Node) bool { return n.Server != nil })),
	}
	for _, problem := range problems {
		if !errors.Is(problem, context.Canceled) {
			failure.Problems = append(failure.Problems, r.events.Redact(problem.Error()))
		}
	}
	return failure
}
