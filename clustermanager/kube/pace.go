package kube

import (
	"net/http"

	"k8s.io/client-go/util/flowcontrol"
)

// inFlight is as many connections as client-go keeps for the next request.
const inFlight = 25

// paced keeps the steps of a thousand nodes from each dialling the API at once.
// It also limits their rate: client-go would, but logs its waits over the live screen.
type paced struct {
	next  http.RoundTripper
	rate  flowcontrol.RateLimiter
	slots chan struct{}
}

func pace(next http.RoundTripper) http.RoundTripper {
	return paced{next, flowcontrol.NewTokenBucketRateLimiter(200, 400), make(chan struct{}, inFlight)}
}

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.rate.Wait(r.Context()); err != nil {
		return nil, err
	}
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
		return p.next.RoundTrip(r)
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

// WrappedRoundTripper lets client-go reach the transport, to cancel a request.
func (p paced) WrappedRoundTripper() http.RoundTripper { return p.next }
