package cloud

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// sends counts the tries of a request that always meets the status, or the error.
func sends(t *testing.T, method string, sendOnce bool, status int, cause error) (tries int) {
	synctest.Test(t, func(t *testing.T) {
		base := &http.Client{Transport: roundTrip(func(r *http.Request) (*http.Response, error) {
			if body, _ := io.ReadAll(r.Body); string(body) != "form" {
				t.Errorf("try %d has the body %q", tries, body)
			}
			if tries++; cause != nil {
				return nil, cause
			}
			return &http.Response{StatusCode: status, Body: http.NoBody}, nil
		})}
		ctx := t.Context()
		if sendOnce {
			ctx = once(ctx)
		}
		request, _ := http.NewRequestWithContext(ctx, method, "http://127.0.0.1/", strings.NewReader("form"))
		if _, err := (API{Classify: func(f Failure, _ []byte) Failure { return f }}).Client(base).Do(request); err == nil { //nolint:bodyclose // There is none.
			t.Error("it worked")
		}
	})
	return tries
}

func TestWhichFailuresAreRepeated(t *testing.T) {
	for cause, want := range map[error]int{
		io.EOF:                 transientTries,
		os.ErrDeadlineExceeded: transientTries,
		&net.OpError{Op: "read", Err: syscall.ECONNRESET}:              transientTries,
		&net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}}:  transientTries,
		&net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}: 1,
		&tls.CertificateVerificationError{Err: errors.New("expired")}:  1,
		errors.New("unsupported protocol scheme"):                      1,
	} {
		if got := sends(t, http.MethodGet, false, 0, cause); got != want {
			t.Errorf("%v: %d tries", cause, got)
		}
	}
	for status, want := range map[int]int{502: transientTries, 503: transientTries, 404: 1, 501: 1, 429: rateLimitedTries} {
		if got := sends(t, http.MethodPost, false, status, nil); got != want {
			t.Errorf("a bare %d: %d tries", status, got)
		}
	}
}

func TestACreationThatMayHaveWorkedIsNotRepeated(t *testing.T) {
	got := []int{sends(t, http.MethodPost, true, 0, io.EOF), sends(t, http.MethodPost, true, 503, nil), sends(t, http.MethodPost, true, 429, nil), sends(t, http.MethodGet, true, 503, nil)}
	if fmt.Sprint(got) != fmt.Sprint([]int{1, 1, rateLimitedTries, transientTries}) {
		t.Errorf("a lost reply, a 503, a 429 and a read's 503 were tried %v times", got)
	}
}

func TestLimitedRequestsComeBackOneASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		waits := []time.Duration{q.join(), q.join(), q.join()}
		time.Sleep(time.Minute)
		if got := fmt.Sprint(append(waits, q.join())); got != "[1s 2s 3s 1s]" {
			t.Errorf("got %s", got)
		}
	})
}
