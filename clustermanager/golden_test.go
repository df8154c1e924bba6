package clustermanager

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"

	"gotest.tools/v3/golden"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
)

// checkPinned compares a value that outlives hk's process with the one that released
// versions have stored. Unlike a golden file, the list is only ever edited by hand.
func checkPinned(t testing.TB, what, value, consequence string) {
	t.Helper()
	pins, err := os.ReadFile("testdata/pinned.txt")
	if line := what + ": " + value; err != nil || !slices.Contains(strings.Split(string(pins), "\n"), strings.TrimSpace(line)) {
		t.Errorf("testdata/pinned.txt lacks this line. If it had another value, %s.\n%s", consequence, line)
	}
}

func TestPlansAreAsRecorded(t *testing.T) {
	reviewed := errors.New("the plan is all that is wanted")
	for _, op := range slices.Concat(operations(), recoveries(), surroundings(), errands(), scalings()) {
		// These show no plan, or are several commands.
		if slices.Contains([]string{"connect", "backup create", "create by phases"}, op.name) {
			continue
		}
		t.Run(op.name, func(t *testing.T) {
			t.Parallel()
			simulate(t, newHome(t), created(t, op.from), func(s *sim) {
				if op.before != nil {
					op.before(s)
				}
				s.review = func(p engine.Preview) error {
					golden.Assert(s.t, planText(p), "plans/"+strings.ReplaceAll(op.name, " ", "-")+".txt")
					return reviewed
				}
				if err := op.command(s); !errors.Is(err, reviewed) {
					s.t.Errorf("there was no plan: %v", err)
				}
			})
		})
	}
}

// planText shows each step with what it changes, and the steps that it waits for.
func planText(p engine.Preview) string {
	var text strings.Builder
	for _, step := range p.Steps {
		fmt.Fprintln(&text, stepName(step))
		for _, change := range step.Changes {
			fmt.Fprintf(&text, "  %s: %s\n", change.Effect, change.What)
		}
		if earlier := awaited(step); len(earlier) > 0 {
			fmt.Fprintf(&text, "  after %s\n", strings.Join(earlier, ", "))
		}
	}
	for _, line := range slices.Concat(p.Notes, p.Warnings) {
		fmt.Fprintln(&text, "!", line)
	}
	// A backup's name has the simulated time, which moves with every change to the work before it.
	return regexp.MustCompile(`T\d{6}Z`).ReplaceAllString(text.String(), "THHMMSSZ")
}

func stepName(step *graph.Step) string {
	return strings.TrimSpace(strings.TrimPrefix(step.Node, shop+"-") + " " + step.Name)
}

func awaited(step *graph.Step) (names []string) {
	for _, earlier := range slices.Concat(step.Needs, step.After) {
		if earlier.Meeting() {
			names = append(names, awaited(earlier)...)
		} else {
			names = append(names, stepName(earlier))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestNodeFilesAreAsRecorded(t *testing.T) {
	for _, name := range []string{"plain", "tuned", "new"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PASSWORD", "test-only")
			cryptotest.SetGlobalRandom(t, 1) // for the cluster's id
			file, err := spec.Load(filepath.Join("testdata/clusters", name+".yaml"), nil)
			if err != nil {
				t.Fatal(err)
			}
			simulate(t, newHome(t), moment{}, func(s *sim) {
				change, err := s.hk.Create(s.t.Context(), file, engine.Options{})
				s.must(err)
				if name != "new" { // the others stand for clusters of the last release
					s.must(change.Live.Update(func(s *state.State) { s.Defaults = state.Defaults{} }))
				}
				checkPinned(s.t, name+" request", change.State().Operation.Request, "the same command no longer resumes an unfinished create")
				s.must(s.run(change, nil))
				golden.Assert(s.t, s.nodeFiles(), "clusters/"+name+".txt")

				for _, m := range s.machines {
					for _, restarting := range []string{component.ContainerdName, component.EtcdName, component.KubeletName, component.ControlPlaneName} {
						if record, has := m.records[restarting]; has {
							checkPinned(s.t, name+" "+m.Node+" "+restarting, record.Fingerprint, "the next apply restarts that on every running cluster")
						}
					}
				}
			})
		})
	}
}

// nodeFiles shows every file of every component, in full where it first appears.
func (w *world) nodeFiles() string {
	var text strings.Builder
	shown := map[[2]string]string{}
	for _, m := range slices.SortedFunc(slices.Values(w.machines), func(a, b *machine) int { return strings.Compare(a.Node, b.Node) }) {
		fmt.Fprintf(&text, "==== %s: %s\n", m.Node, strings.Join(slices.Sorted(maps.Keys(m.packages)), " "))
		for _, name := range slices.Sorted(maps.Keys(m.records)) {
			fmt.Fprintf(&text, "=== %s %v\n", name, m.records[name].Units)
			for _, path := range m.records[name].Files {
				f := m.files[path]
				switch first := shown[[2]string{path, f.sum}]; {
				case f.link != "":
					fmt.Fprintf(&text, "== %s leads to %s\n", path, f.link)
				case first != "":
					fmt.Fprintf(&text, "== %s %o, as on %s\n", path, f.mode, first)
				default:
					fmt.Fprintf(&text, "== %s %o\n%s\n", path, f.mode, strings.TrimSuffix(f.content, "\n"))
					shown[[2]string{path, f.sum}] = m.Node
				}
			}
		}
	}
	return text.String()
}
