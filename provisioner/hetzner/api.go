package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"

	"golang.org/x/sync/semaphore"
)

const (
	pageSize = 50

	firstPause = 250 * time.Millisecond
	maxPause   = 4 * time.Second

	// The rate limit refills at one request a second.
	refillEvery = time.Second
)

// api sends requests, and is the only place that repeats them. Copies share
// everything but say.
type api struct {
	*hcloud.Client
	token    string
	inFlight *semaphore.Weighted
	queue    *queue
	say      func(string)
}

func newAPI(account Account) api {
	client := hcloud.NewClient(
		hcloud.WithToken(account.Token),
		hcloud.WithEndpoint(cmp.Or(account.Endpoint, hcloud.Endpoint)),
		hcloud.WithApplication("hk", account.Version),
		// The library's own retries are silent, and hide that a POST went out twice.
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
		hcloud.WithHTTPClient(cmp.Or(account.Client, provisioner.NewClient())),
	)
	return api{
		Client: client, token: account.Token,
		inFlight: semaphore.NewWeighted(provisioner.MaxInFlight), queue: &queue{}, say: func(string) {},
	}
}

// telling returns a copy that tells say what it is waiting for.
func (a api) telling(say func(string)) api {
	if say != nil {
		a.say = say
	}
	return a
}

// call repeats one request for as long as its error can pass. what completes
// "could not ...". A caller whose request is not idempotent must expect it to
// collide with an earlier attempt whose reply was lost.
func call[T any](ctx context.Context, a api, what string, request func() (T, *hcloud.Response, error)) (T, error) {
	var none T
	if err := checkTokenText(a.token); err != nil {
		return none, err
	}
	failures, limited, pauses := 0, 0, provisioner.Backoff(firstPause, maxPause)
	for {
		if err := a.inFlight.Acquire(ctx, 1); err != nil {
			return none, fmt.Errorf("%s: %w", what, err)
		}
		result, resp, err := request()
		a.inFlight.Release(1)

		var wait time.Duration
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return none, fmt.Errorf("%s: %w", what, ctx.Err())
		case rateLimited(resp, err):
			if limited++; limited >= rateLimitedTries {
				return none, a.explain(what+": something else keeps using up the project's rate limit", err)
			}
			wait = a.queue.join()
			a.say(fmt.Sprintf("Hetzner's rate limit is used up: waiting %s to %s", wait.Round(time.Second), what))
		default:
			if failures++; failures >= triesFor(resp, err) {
				if failures > 1 {
					what = fmt.Sprintf("%s: gave up after %d tries", what, failures)
				}
				return none, a.explain(what, err)
			}
			wait = pauses()
			a.say(fmt.Sprintf("%v; trying again in %s", a.explain(what, err), wait))
		}
		if err := provisioner.Sleep(ctx, wait); err != nil {
			return none, fmt.Errorf("%s: %w", what, err)
		}
	}
}

// list reads every page. The library can too, but would start again from the
// first after an error, and so never finish under the rate limit.
func list[T any](ctx context.Context, a api, what, selector string, page func(hcloud.ListOpts) ([]T, *hcloud.Response, error)) ([]T, error) {
	var all []T
	for next := 1; next != 0; {
		opts := hcloud.ListOpts{Page: next, PerPage: pageSize, LabelSelector: selector}
		items, err := call(ctx, a, "list "+what, func() ([]T, *hcloud.Response, error) {
			items, resp, err := page(opts)
			if next = 0; err == nil && resp.Meta.Pagination != nil {
				next = resp.Meta.Pagination.NextPage
			}
			return items, resp, err
		})
		if err != nil {
			return nil, err
		}
		if next != 0 && next <= opts.Page {
			return nil, fmt.Errorf("list %s: page %d is followed by page %d", what, opts.Page, next)
		}
		all = append(all, items...)
	}
	return all, nil
}

// queue spaces out the requests that met the rate limit, so that each comes
// back when there is one request to be had.
type queue struct {
	mu   sync.Mutex
	last time.Time
}

// join returns how long the caller has to wait for its turn.
func (q *queue) join() time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	wait := max(0, time.Until(q.last)) + refillEvery
	q.last = time.Now().Add(wait)
	return wait
}
