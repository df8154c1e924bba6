package remote

import (
	"context"
	"time"
)

// interruptible runs call, which knows no context, and returns early when ctx
// ends. A result that comes too late goes to discard, which may be nil.
func interruptible[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	results := make(chan outcome)
	go func() {
		value, err := call()
		select {
		case results <- outcome{value, err}:
		case <-ctx.Done():
			if err == nil && discard != nil {
				discard(value)
			}
		}
	}()
	select {
	case result := <-results:
		return result.value, result.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// do is interruptible for a call without a result.
func do(ctx context.Context, call func() error) error {
	_, err := interruptible(ctx, func() (struct{}, error) { return struct{}{}, call() }, nil)
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func isDone(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
