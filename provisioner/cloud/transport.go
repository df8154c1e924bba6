package cloud

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hk/hk/provisioner"
)

const (
	transientTries   = 8  // 16 s of pauses
	busyTries        = 20 // a minute
	rateLimitedTries = 60

	firstPause = 250 * time.Millisecond
	maxPause   = 4 * time.Second
	// RefillEvery is how far apart the requests that met a rate limit come back.
	RefillEvery = time.Second
	maxReply    = 64 << 20
)

// An API is what the transport needs to know of a service.
type API struct {
	// Name is the service's, in a sentence.
	Name string
	// Classify reads a reply whose status is 400 or more. guess is what the status alone says.
	Classify func(guess Failure, body []byte) Failure
	// Secrets are kept out of errors, where a proxy or the API may repeat them.
	Secrets []string
}

// Client returns the client for an SDK whose own retries are off. It limits, repeats and
// explains requests, so the SDK is called as if nothing could fail for a while. base may be nil.
func (a API) Client(base *http.Client) *http.Client {
	return &http.Client{Transport: &transport{
		API: a, base: cmp.Or(cmp.Or(base, provisioner.NewClient()).Transport, http.DefaultTransport), inFlight: semaphore.NewWeighted(provisioner.MaxInFlight),
	}}
}

type transport struct {
	API
	base     http.RoundTripper
	inFlight *semaphore.Weighted
	limited  queue
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		if body, err = io.ReadAll(request.Body); errors.Join(err, request.Body.Close()) != nil {
			return nil, fmt.Errorf("read the request: %w", err)
		}
	}
	ctx := request.Context()
	what, _ := ctx.Value(whatKey{}).(string)
	what = cmp.Or(what, "ask "+t.Name)
	repeatable := request.Method != http.MethodPost || ctx.Value(retryKey{}) == nil
	tries, pauses := map[error]int{}, provisioner.Backoff(firstPause, maxPause)
	for {
		reply, err := t.send(request, body)
		f, failed := errors.AsType[*Failure](err)
		if !failed {
			return reply, err
		}
		most := map[error]int{ErrTransient: transientTries, ErrBusy: busyTries, provisioner.ErrRateLimited: rateLimitedTries}[f.Class]
		if tries[f.Class]++; most == 0 || errors.Is(f, ErrTransient) && !repeatable {
			return nil, f
		} else if tries[f.Class] == most {
			return nil, gaveUp(*f, most)
		}
		var wait time.Duration
		if errors.Is(f, provisioner.ErrRateLimited) {
			wait = max(t.limited.join(), retryAfter(reply))
			Sayf(ctx, "%s's rate limit is used up: waiting %s to %s", t.Name, wait.Round(time.Second), what)
		} else {
			wait = max(pauses(), retryAfter(reply))
			Sayf(ctx, "%s: %v; trying again in %s", what, f, wait)
		}
		if err := provisioner.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

// gaveUp returns a failure that no caller takes for one worth another try.
func gaveUp(f Failure, tries int) *Failure {
	if f.Message = fmt.Sprintf("gave up after %d tries: %s", tries, f.Message); errors.Is(&f, ErrTransient) {
		f.Class = nil
	}
	return &f
}

// send makes one try. The reply's body is in memory, so that a connection that breaks halfway is a failed try too.
func (t *transport) send(request *http.Request, body []byte) (*http.Response, error) {
	caller := request.Context()
	if err := t.inFlight.Acquire(caller, 1); err != nil {
		return nil, err
	}
	defer t.inFlight.Release(1)
	ctx, cancel := context.WithTimeout(caller, provisioner.RequestTimeout)
	defer cancel()
	try := request.Clone(ctx)
	if try.Body, try.GetBody, try.ContentLength = http.NoBody, nil, int64(len(body)); len(body) > 0 {
		try.Body = io.NopCloser(bytes.NewReader(body))
	}
	var answer []byte
	reply, err := t.base.RoundTrip(try)
	if err == nil {
		answer, err = io.ReadAll(io.LimitReader(reply.Body, maxReply))
		_ = reply.Body.Close()
		reply.Body, reply.Request = io.NopCloser(bytes.NewReader(answer)), request
	}
	switch {
	case err != nil && caller.Err() != nil:
		return nil, caller.Err()
	case err != nil && provisioner.BrokenLink(err):
		return nil, &Failure{Message: err.Error(), Class: ErrTransient}
	case err != nil:
		return nil, err
	case reply.StatusCode < http.StatusBadRequest:
		return reply, nil
	}
	f := t.Classify(Failure{Status: reply.StatusCode, Message: http.StatusText(reply.StatusCode), Class: classOf(reply.StatusCode)}, answer)
	for _, secret := range t.Secrets {
		if secret != "" {
			f.Message = strings.ReplaceAll(f.Message, secret, "[secret]")
		}
	}
	f.Message = fmt.Sprintf("%.600s", strings.Join(strings.Fields(f.Message), " "))
	return reply, &f
}

// classOf has no ErrNotFound, since a wrong endpoint answers 404 too.
func classOf(status int) error {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return provisioner.ErrRefused
	case status == http.StatusTooManyRequests:
		return provisioner.ErrRateLimited
	case status >= http.StatusInternalServerError && status != http.StatusNotImplemented:
		return ErrTransient
	}
	return nil
}

func retryAfter(reply *http.Response) time.Duration {
	if reply == nil {
		return 0
	}
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
	return time.Duration(min(seconds, 60)) * time.Second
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
	wait := max(0, time.Until(q.last)) + RefillEvery
	q.last = time.Now().Add(wait)
	return wait
}
