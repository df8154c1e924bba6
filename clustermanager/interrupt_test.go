package clustermanager

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/state"
)

// moment is all that a SIGKILL leaves: the world, and the state on hk's disk.
type moment struct {
	name  string
	time  time.Time
	world world
	state []byte
	// unfinished says that the state has an operation, and ended that it has had.
	unfinished, ended bool
}

func statePath(store state.Store) string { return filepath.Join(store.Folder(shop), "state.json") }

func (s *sim) moment() moment {
	saved, _ := os.ReadFile(statePath(s.hk.Store)) // none, before create and after delete
	return moment{time: time.Now(), world: s.clone(), state: saved}
}

func (m moment) restore(store state.Store) error {
	if err := store.Remove(shop); err != nil || m.state == nil {
		return err
	}
	return errors.Join(os.MkdirAll(store.Folder(shop), 0o700), os.WriteFile(statePath(store), m.state, 0o600))
}

// record returns every moment of a command that differs from the one before:
// each just after a change to the world, and each after hk has saved something.
func (s *sim) record(command func(*sim) error) []moment {
	var moments []moment
	last, changes := s.moment(), len(s.journal)
	s.watch = func() {
		name := "hk saves"
		if len(s.journal) > changes {
			name, changes = s.journal[len(s.journal)-1], len(s.journal)
		} else if saved, _ := os.ReadFile(statePath(s.hk.Store)); bytes.Equal(saved, last.state) {
			return
		}
		next := s.moment()
		saved, err := state.Decode(next.state)
		next.name, next.unfinished = fmt.Sprintf("%03d %s", len(moments), name), err == nil && saved.Operation != nil
		next.ended = !next.unfinished && (last.unfinished || last.ended)
		moments, last = append(moments, next), next
	}
	s.must(command(s))
	s.watch = func() {}
	return moments
}

// TestInterruptions kills each operation at every moment, and has it finished:
// by the same command and by apply in turn or, with HK_SIM_EVERY_WAY set, by both.
func TestInterruptions(t *testing.T) {
	for _, op := range operations() {
		t.Run(op.name, func(t *testing.T) {
			t.Parallel()
			home := newHome(t)
			var moments []moment
			var orders int
			simulate(t, home, moment{}, func(s *sim) {
				op.prepare(s)
				moments = s.record(op.command)
				op.check(s)
				orders = s.ordered
			})
			t.Logf("%d interruptions", len(moments))

			for i, killed := range moments {
				for way, finish := range op.ways(killed, i) {
					if t.Failed() && os.Getenv("HK_SIM_EVERY_WAY") == "" {
						return
					}
					t.Run(killed.name+", then "+way, func(t *testing.T) {
						simulate(t, home, killed, func(s *sim) {
							// Long enough for a reboot, and too short for the lease to lapse.
							time.Sleep(leaseTerm / 2)
							s.must(finish(s))
							if op.check(s); s.ordered != orders {
								s.t.Errorf("%d servers were ordered, and %d without an interruption", s.ordered, orders)
							}
						})
					})
				}
			}
		})
	}
}

// ways returns the commands by which to go on from the nth moment.
func (op operation) ways(killed moment, n int) map[string]func(*sim) error {
	ways := map[string]func(*sim) error{"the same command": op.command, "apply": applying(nil)}
	switch both := os.Getenv("HK_SIM_EVERY_WAY") != ""; {
	case op.want == "": // a cluster that is half deleted can only be deleted
		delete(ways, "apply")
	case killed.ended: // the command would be a new one
		delete(ways, "the same command")
	case !killed.unfinished, !both && n%2 == 0:
		delete(ways, "apply")
	case !both:
		delete(ways, "the same command")
	}
	return ways
}
