package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hk/hk/provisioner"
)

// Converge makes the changes that one kind needs, and lists it again after each round. So a
// request whose reply was lost is never sent a second time if it worked. It tells relist whether
// the round ended in a failure, and returns how many it sent.
func Converge(ctx context.Context, needed func() []Change, relist func(ctx context.Context, failed bool) error) (sent int, err error) {
	var failed Change
	var failure error
	tries, made, overQuota := map[string]int{}, map[string]bool{}, false
	for pauses := provisioner.Backoff(firstPause, maxPause); ; {
		changes := Where(needed(), func(c Change) bool { return !c.optional || !overQuota })
		if len(changes) == 0 {
			return sent, nil
		}
		again := slices.ContainsFunc(changes, func(c Change) bool { return c.What == failed.What })
		if failure != nil && again && !errors.Is(failure, ErrTransient) {
			return sent, failure
		}
		next := changes[0]
		if tries[next.What]++; tries[next.What] > transientTries {
			return sent, cmp.Or(failure, fmt.Errorf("the cloud accepts this change, and it does not last: %s", next.What))
		} else if tries[next.What] > 1 && failure == nil {
			if err := provisioner.Sleep(ctx, pauses()); err != nil {
				return sent, err
			}
		}

		failure = nil
		// A list may lag behind a write, so what was made is waited for.
		for _, c := range Where(changes, func(c Change) bool { return !made[c.What] }) {
			sent++
			if failed, failure = c, Do(once(ctx), c.What, c.Do); failure != nil {
				break
			}
			made[c.What] = c.creates
		}
		if ctx.Err() != nil || errors.Is(failure, provisioner.ErrRefused) {
			return sent, cmp.Or(failure, ctx.Err())
		}
		overQuota = overQuota || failed.optional && errors.Is(failure, provisioner.ErrQuota)
		// The cloud may still be at work on a request that got no answer.
		if errors.Is(failure, ErrTransient) {
			if err := provisioner.Sleep(ctx, pauses()); err != nil {
				return sent, err
			}
		}
		if err := relist(ctx, failure != nil); err != nil {
			return sent, cmp.Or(failure, err)
		}
	}
}
