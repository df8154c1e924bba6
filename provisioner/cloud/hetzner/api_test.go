package hetzner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/provisioner/cloud"
)

func TestTokenIsHiddenWhenTheAPIRepeatsIt(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"error":{"code":"invalid_input","message":%[1]q,"details":{"fields":[{"name":"auth","messages":[%[1]q]}]}}}`,
			r.Header.Get("Authorization"))
	}))
	defer web.Close()
	err := CheckToken(t.Context(), Account{Token: "canary", Endpoint: web.URL})
	if err == nil || strings.Contains(err.Error(), "canary") || strings.Count(err.Error(), "Bearer [secret]") != 2 {
		t.Errorf("got %v", err)
	}
}

func TestPollingStartsFastAndStaysWithinTheRateLimit(t *testing.T) {
	if got := pollPause(0, 8); got != fastestPoll {
		t.Errorf("the first pause is %s", got)
	}
	for _, waiters := range []int{1, 26, 500, 1000} {
		requests := time.Duration((waiters + actionsPerRequest - 1) / actionsPerRequest)
		if got := pollPause(time.Minute, waiters); got < requests*cloud.RefillEvery {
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
