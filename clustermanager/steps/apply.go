package steps

import (
	"context"
)

// Apply makes one component on the node as it is desired.
type Apply struct{ Component string }

func (a Apply) run(ctx context.Context, t task) error {
	key := [2]string{t.n.Name, a.Component}
	t.own.Lock()
	again := t.applied[key]
	t.applied[key] = true
	t.own.Unlock()
	if again {
		if _, err := t.Refresh(ctx, t.n); err != nil {
			return err
		}
	}
	view := t.view()
	c := view.Component(a.Component)
	return t.here().Apply(ctx, c, c.Compare(view.Facts))
}
