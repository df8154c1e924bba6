package clustermanager

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/state"
)

// moment is all that a SIGKILL leaves: the world, and the state and backups on hk's disk.
type moment struct {
	name    string
	time    time.Time
	world   world
	state   []byte
	backups map[string][]byte
	// unfinished says that the state has an operation, and ended that it has had.
	unfinished, ended bool
	// needsBackup says that it has a restore which only the same command can finish.
	needsBackup bool
}

func statePath(store state.Store) string { return filepath.Join(store.Folder(shop), "state.json") }

func (s *sim) moment() moment {
	saved, _ := os.ReadFile(statePath(s.hk.Store)) // none, before create and after delete
	m := moment{time: time.Now(), world: s.clone(), state: saved, backups: map[string][]byte{}}
	store := s.hk.env().OwnBackups(shop)
	entries, _ := store.List(s.t.Context(), shop)
	for _, entry := range entries {
		m.backups[entry.Name], _ = os.ReadFile(store.Path(entry.Name))
	}
	return m
}

func (m moment) restore(hk *Manager) error {
	store := hk.env().OwnBackups(shop)
	err := errors.Join(hk.Store.Remove(shop), os.RemoveAll(string(store)))
	for name, content := range m.backups {
		err = errors.Join(err, atomicfile.Write(store.Path(name), content, 0o600))
	}
	if err != nil || m.state == nil {
		return err
	}
	return atomicfile.Write(statePath(hk.Store), m.state, 0o600)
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
		next.needsBackup = err == nil && needsBackup(saved)
		next.ended = !next.unfinished && (last.unfinished || last.ended)
		moments, last = append(moments, next), next
	}
	s.must(command(s))
	s.watch = func() {}
	return moments
}

// TestInterruptions kills each operation at every moment, and has it finished:
// by one of the ways in turn or, with HK_SIM_EVERY_WAY set, by each.
// With -short, it takes every fifth moment.
func TestInterruptions(t *testing.T) {
	for _, op := range slices.Concat(operations(), recoveries(), surroundings(), errands(), scalings()) {
		t.Run(op.name, func(t *testing.T) {
			t.Parallel()
			home := newHome(t)
			var moments []moment
			var orders int
			simulate(t, home, created(t, op.from), func(s *sim) {
				if op.before != nil {
					op.before(s)
				}
				moments = s.record(op.command)
				op.check(s)
				orders = s.ordered
			})
			t.Logf("%d interruptions", len(moments))

			for i, killed := range moments {
				ways := op.ways(killed)
				for j, way := range ways {
					if !everyWay() && (t.Failed() || j != i%len(ways) || testing.Short() && i%5 != 0) {
						continue
					}
					t.Run(killed.name+", then "+way.name, func(t *testing.T) {
						simulate(t, home, killed, func(s *sim) {
							// Long enough for a reboot, and too short for the lease to lapse.
							time.Sleep(cluster.LeaseTerm / 2)
							s.must(way.finish(s))
							if op.check(s); s.ordered != orders {
								s.t.Errorf("%d servers and load balancers were ordered, and %d without an interruption", s.ordered, orders)
							}
						})
					})
				}
			}
		})
	}
}

func needsBackup(s *state.State) bool { return s.Restore != nil && !s.Restore.Swapped }

// way is how an operation gets finished.
type way struct {
	name   string
	finish func(*sim) error
}

func everyWay() bool { return os.Getenv("HK_SIM_EVERY_WAY") != "" }

// ways returns those that are open at a moment.
func (op operation) ways(killed moment) []way {
	again, apply := way{"the same command", op.command}, way{"apply", applying(nil)}
	switch {
	case op.finish != nil:
		return []way{{"its own way", op.finish}}
	case op.want == "" || killed.needsBackup || !killed.unfinished && !killed.ended: // or nothing was begun
		return []way{again}
	case killed.ended: // the same command would be a new one
		return []way{apply}
	case killed.world.openToColleague():
		return []way{again, apply, {"a colleague's apply", func(s *sim) error {
			time.Sleep(cluster.LeaseTerm)
			s.hk = s.operator(colleague, newHome(s.t))
			return applying(nil)(s)
		}}}
	}
	return []way{again, apply}
}

// openToColleague reports whether a master knows of the operation, and every
// server can be verified by the host key that the cloud has for it.
func (w *world) openToColleague() bool {
	knows := func(m *machine) bool {
		shared, err := state.Decode([]byte(m.read(cluster.SharedState)))
		return err == nil && m.Running && m.HostKey == m.sshKey && shared.Operation != nil && !needsBackup(shared)
	}
	return w.find(knows) != nil && w.find(func(m *machine) bool { return m.HostKey != m.sshKey && m.FirstHostKey != m.sshKey }) == nil
}
