package kube

import (
	"net/http"

	"k8s.io/client-go/util/flowcontrol"

	"golang.org/x/sync/semaphore"
)

// inFlight is as many connections as client-go keeps for the next request.
const inFlight = 25

// paced keeps the steps of a thousand nodes from each dialling the API at once.
// It also limits their rate: client-go would, but logs its waits over the live screen.
type paced struct {
	next  http.RoundTripper
	rate  flowcontrol.RateLimiter
	slots *semaphore.Weighted
}

func pace(next http.RoundTripper) http.RoundTripper {
	return paced{next, flowcontrol.NewTokenBucketRateLimiter(200, 400), semaphore.NewWeighted(inFlight)}
}

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.rate.Wait(r.Context()); err != nil {
		return nil, err
	}
	if err := p.slots.Acquire(r.Context(), 1); err != nil {
		return nil, err
	}
	defer p.slots.Release(1)
	return p.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go reach the transport, to cancel a request.
func (p paced) WrappedRoundTripper() http.RoundTripper { return p.next }
