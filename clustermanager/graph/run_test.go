package graph

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hk/hk/clustermanager/events"
)

var errBroken = errors.New("broken")

func step(name string, needs ...*Step) *Step { return &Step{Name: name, Action: "work", Needs: needs} }

// story has each step's events, in order.
type story map[string][]events.Status

func play(ctx context.Context, g Graph, r Runner) (story, []error) {
	var mu sync.Mutex
	told := story{}
	r.Publish = func(e events.Event) {
		mu.Lock()
		defer mu.Unlock()
		told[e.Step] = append(told[e.Step], e.Status)
	}
	if r.Halt == nil {
		r.Halt = func(*Step) bool { return false }
	}
	return told, r.Run(ctx, g)
}

func (s story) want(t *testing.T, name string, statuses ...events.Status) {
	t.Helper()
	if want := append([]events.Status{events.Planned}, statuses...); !slices.Equal(s[name], want) {
		t.Errorf("%s was %v, want %v", name, s[name], want)
	}
}

func randomGraph(random *rand.Rand) Graph {
	var g Graph
	for i := range 30 {
		s := step(fmt.Sprint(i))
		if random.IntN(5) == 0 {
			s.Action = nil
		}
		for _, earlier := range g {
			switch random.IntN(20) {
			case 0:
				s.Needs = append(s.Needs, earlier)
			case 1:
				s.After = append(s.After, earlier)
			}
		}
		g = append(g, s)
	}
	return g
}

// On the bubble's clock, each step must start at the very moment that the last of its own ends.
func TestStepsRunAsSoonAsTheyCan(t *testing.T) {
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			g, began := randomGraph(random), time.Now()
			starts, ends := map[*Step]time.Duration{}, map[*Step]time.Duration{}
			results, blocked := map[*Step]error{}, map[*Step]bool{}
			var want []error
			for _, s := range g {
				for _, earlier := range slices.Concat(s.Needs, s.After) {
					starts[s] = max(starts[s], ends[earlier])
				}
				ends[s] = starts[s]
				blocked[s] = slices.ContainsFunc(s.Needs, func(need *Step) bool { return blocked[need] || results[need] != nil })
				if s.Meeting() || blocked[s] {
					continue
				}
				ends[s] += time.Duration(1+random.IntN(9)) * time.Second
				if random.IntN(8) == 0 {
					results[s], want = errBroken, append(want, Failure{Step: s, Err: errBroken})
				}
			}

			told, failures := play(t.Context(), g, Runner{Do: func(_ context.Context, s *Step) error {
				if at := time.Since(began); at != starts[s] {
					t.Errorf("seed %d: %s started at %s, want %s", seed, s.Name, at, starts[s])
				}
				time.Sleep(ends[s] - starts[s])
				return results[s]
			}})
			if !slices.Equal(failures, want) || len(told) != len(g.Work()) {
				t.Errorf("seed %d: got %v, want %v, after %v", seed, failures, want, told)
			}
			for _, s := range g.Work() {
				switch {
				case blocked[s]:
					told.want(t, s.Name, events.Skipped)
				case results[s] != nil:
					told.want(t, s.Name, events.Started, events.Failed)
				default:
					told.want(t, s.Name, events.Started, events.Done)
				}
			}
		})
	}
}

func TestHaltStartsNoFurtherStep(t *testing.T) {
	first := step("first")
	lost := false
	told, _ := play(t.Context(), Graph{first, step("second", first)}, Runner{
		Do:   func(context.Context, *Step) error { lost = true; return nil },
		Halt: func(*Step) bool { return lost },
	})
	told.want(t, "first", events.Started, events.Done)
	told.want(t, "second", events.Skipped)
}

func TestAnInterruptionIsNoStepsFailure(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first, second := step("first"), step("second")
	second.After = Graph{first}
	told, failures := play(ctx, Graph{first, second}, Runner{Do: func(context.Context, *Step) error { interrupt(); return errBroken }})
	told.want(t, "first", events.Started, events.Failed)
	told.want(t, "second", events.Skipped)
	if len(failures) > 0 {
		t.Error(failures)
	}
}
