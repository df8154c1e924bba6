//go:build linux

package remote

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func runFolders(t *testing.T, s *server) []string {
	return must(filepath.Glob(s.root + "/run/hk/jobs/*.run"))(t)
}

func TestJobSurvivesADrop(t *testing.T) {
	t.Parallel()
	for name, endsMeanwhile := range map[string]bool{"still running": false, "ended meanwhile": true} {
		t.Run(name, func(t *testing.T) {
			s, job := &server{}, newHeld(t)
			h := node(t, s)
			var said []string
			out := must(h.Run(t.Context(), job.command("join", func(line string) {
				switch {
				case line == "started":
					s.down.Store(true)
					s.drop()
				case strings.HasPrefix(line, "waiting for SSH"):
					if job.letGo(); endsMeanwhile {
						job.finish()
					}
					s.down.Store(false)
					return
				}
				said = append(said, line)
			})))(t)
			equal(t, "stdout", string(out), "early\nlate\n")
			equal(t, "stderr", strings.Join(said, " "), "started finished")
			equal(t, "runs", job.log(), "start end")
			equal(t, "logins", s.logins.Load(), 2)
			equal(t, "mode", must(os.Stat(s.root+"/run/hk/jobs"))(t).Mode().Perm(), 0o700)
			eventually(t, "the job's files are gone", func() bool { return len(runFolders(t, s)) == 0 })
		})
	}
}

func TestJobStartsOnceWhenTheGoWasLost(t *testing.T) {
	t.Parallel()
	s, job := &server{}, newHeld(t)
	l := must(node(t, s).connect(t.Context()))(t)
	check(t, os.MkdirAll(s.root+"/run/hk/jobs/ID.run", 0o700))
	job.letGo()
	out := must(l.exchange(t.Context(), &request{Command: job.command("join", nil), mode: modeResume, runID: "ID"}))(t)
	equal(t, "stdout", string(out), "early\nlate\n")
	equal(t, "runs", job.log(), "start end")
}

func TestSecondHkWaitsForTheJobOfAKilledOne(t *testing.T) {
	t.Parallel()
	o, job := newOperator(t), newHeld(t)
	target := o.cloud("node", o.serve(&server{}))
	first := o.dialer()
	_, err := first.Host(target).Run(t.Context(), job.command("join", on("started", func() { check(t, first.Close()) })))
	failed(t, err, errClosed)

	second := o.dialer().Host(target)
	must(second.Run(t.Context(), Command{Job: "another"}))(t)
	must(second.Run(t.Context(), job.command("join", on("waiting for an earlier run", job.letGo))))(t)
	equal(t, "runs", job.log(), "start end start end")
}

func TestJobIsNotRerunAfterAReboot(t *testing.T) {
	t.Parallel()
	s, job := &server{}, newHeld(t)
	_, err := node(t, s).Run(t.Context(), job.command("join", on("started", func() {
		s.drop()
		check(t, os.RemoveAll(s.root+"/run"))
	})))
	failed(t, err, errRebooted)
	equal(t, "runs", job.log(), "start")
}

func TestJobGivesUpOnANodeThatStaysAway(t *testing.T) {
	t.Parallel()
	s := &server{}
	h := node(t, s)
	h.dialer.timing.redial = 50 * time.Millisecond
	_, err := h.Run(t.Context(), newHeld(t).command("join", on("started", func() {
		s.down.Store(true)
		s.drop()
	})))
	failed(t, err, errDropped, "may still be running")
}

func TestKilledJobHasNoOutcome(t *testing.T) {
	t.Parallel()
	_, err := node(t, &server{}).Run(t.Context(), Command{Job: "join", Script: `
		echo last words >&2
		read -r _ _ _ worker _ </proc/$BASHPID/stat
		kill -KILL "$worker"`})
	failed(t, err, errKilled, "last words")
}

func TestJobSweepsOnlyOldLeftovers(t *testing.T) {
	t.Parallel()
	s := &server{}
	h := node(t, s)
	old, recent := s.root+"/run/hk/jobs/OLD.run", s.root+"/run/hk/jobs/RECENT.run"
	writeFile(t, old+"/out", "")
	writeFile(t, recent+"/out", "")
	check(t, os.Chtimes(old, time.Time{}, time.Now().Add(-24*time.Hour)))
	must(h.Run(t.Context(), Command{Job: "join"}))(t)
	eventually(t, "only the recent run is left", func() bool { return slices.Equal(runFolders(t, s), []string{recent}) })
}
