package hetzner

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

func TestWhichTransportErrorsCanPass(t *testing.T) {
	for cause, passing := range map[error]bool{
		io.EOF:                 true,
		os.ErrDeadlineExceeded: true,
		&net.OpError{Op: "read", Err: syscall.ECONNRESET}:              true,
		&net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}}:  true,
		&net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}: false,
		&tls.CertificateVerificationError{Err: errors.New("expired")}:  false,
		errors.New("unsupported protocol scheme"):                      false,
	} {
		if got := triesFor(nil, &url.Error{Op: "Get", Err: cause}); (got > 1) != passing {
			t.Errorf("%v: %d tries", cause, got)
		}
	}
	for status, passing := range map[int]bool{502: true, 503: true, 404: false} {
		resp := &hcloud.Response{Response: &http.Response{StatusCode: status}}
		if got := triesFor(resp, hcloud.ErrStatusCode); (got > 1) != passing {
			t.Errorf("a bare %d: %d tries", status, got)
		}
	}
}

func TestTokenIsHiddenWhenTheAPIRepeatsIt(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"error":{"code":"invalid_input","message":%[1]q,"details":{"fields":[{"name":"auth","messages":[%[1]q]}]}}}`,
			r.Header.Get("Authorization"))
	}))
	defer web.Close()
	err := CheckToken(t.Context(), Account{Token: "canary", Endpoint: web.URL})
	if err == nil || strings.Contains(err.Error(), "canary") || strings.Count(err.Error(), "Bearer [token]") != 2 {
		t.Errorf("got %v", err)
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

func TestPollingStartsFastAndStaysWithinTheRateLimit(t *testing.T) {
	if got := pollPause(0, 8); got != fastestPoll {
		t.Errorf("the first pause is %s", got)
	}
	for _, waiters := range []int{1, 26, 500, 1000} {
		requests := time.Duration((waiters + actionsPerRequest - 1) / actionsPerRequest)
		if got := pollPause(time.Minute, waiters); got < requests*refillEvery {
			t.Errorf("%d waiters poll every %s", waiters, got)
		}
	}
	// Real servers take up to a minute or so.
	requests := 0
	for waited := time.Duration(0); waited < 90*time.Second; waited += pollPause(waited, 500) {
		requests += 500 / actionsPerRequest
	}
	if requests > 250 {
		t.Errorf("500 slow servers take %d polls", requests)
	}
}
