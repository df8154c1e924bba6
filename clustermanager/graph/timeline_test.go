package graph

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestCriticalPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quick, slow, aside := step("quick"), step("slow"), step("aside")
		meeting := &Step{Needs: []*Step{quick, slow}}
		broken := step("broken", meeting)
		skipped := step("skipped", broken)
		last := step("last", quick)
		last.After = []*Step{skipped}
		g := Graph{quick, slow, aside, meeting, broken, skipped, last}

		lengths := map[*Step]time.Duration{quick: 1, slow: 3, aside: 5, broken: 2, last: 1}
		var timeline Timeline
		play(t.Context(), g, Runner{Do: timeline.Timing(func(_ context.Context, s *Step) error {
			if time.Sleep(lengths[s] * time.Second); s == broken {
				return errBroken
			}
			return nil
		})})

		var all, critical []string
		for _, span := range timeline.Spans(g) {
			if all = append(all, span.Step); span.Critical {
				critical = append(critical, span.Step)
			}
			if span.Failed != (span.Step == "broken") {
				t.Errorf("%+v", span)
			}
		}
		if !slices.Equal(all, []string{"quick", "slow", "aside", "broken", "last"}) || !slices.Equal(critical, []string{"slow", "broken", "last"}) {
			t.Errorf("%q ran, and %q were critical", all, critical)
		}
	})
}
