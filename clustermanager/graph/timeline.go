package graph

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Span is when one step ran.
type Span struct {
	Node, Step   string
	Began, Ended time.Time
	Failed       bool
	// Critical marks the last step to end, the one that it waited for longest, and so on back.
	Critical bool
}

// Timeline records when the steps of one graph ran. Its zero value is ready.
type Timeline struct {
	mu    sync.Mutex
	spans map[*Step]Span
}

// Timing returns do, with each call recorded.
func (t *Timeline) Timing(do func(context.Context, *Step) error) func(context.Context, *Step) error {
	t.spans = map[*Step]Span{}
	return func(ctx context.Context, s *Step) error {
		began := time.Now()
		err := do(ctx, s)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.spans[s] = Span{Node: s.Node, Step: s.Name, Began: began, Ended: time.Now(), Failed: err != nil}
		return err
	}
}

// Spans returns those of a graph that has been run, by their beginning.
func (t *Timeline) Spans(g Graph) []Span {
	// latest is the step itself if it ran, else the last to end of those before it.
	latest := map[*Step]*Step{}
	lastOf := func(steps []*Step) (last *Step) {
		for _, s := range steps {
			if s = latest[s]; s != nil && (last == nil || !t.spans[s].Ended.Before(t.spans[last].Ended)) {
				last = s
			}
		}
		return last
	}
	for _, s := range g {
		if _, ran := t.spans[s]; ran {
			latest[s] = s
		} else {
			latest[s] = lastOf(slices.Concat(s.Needs, s.After))
		}
	}
	critical := map[*Step]bool{}
	for s := lastOf(g); s != nil; s = lastOf(slices.Concat(s.Needs, s.After)) {
		critical[s] = true
	}

	var spans []Span
	for _, s := range g {
		if span, ran := t.spans[s]; ran {
			span.Critical = critical[s]
			spans = append(spans, span)
		}
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Began.Compare(b.Began) })
	return spans
}
