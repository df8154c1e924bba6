package kube

import (
	"net/http"
	"time"
)

// readRetries is enough for a connection to each of five members.
const readRetries = 5

// retried repeats a read that the API server fails at once. After a member of etcd has lost its power,
// each of the server's connections to it fails one request, however much later.
type retried struct{ next http.RoundTripper }

func (t retried) RoundTrip(r *http.Request) (*http.Response, error) {
	// A slow failure is not repeated, or the request's timeout would take the place of its cause.
	for left, began := readRetries, time.Now(); ; left-- {
		reply, err := t.next.RoundTrip(r)
		if err != nil || r.Method != http.MethodGet || reply.StatusCode != http.StatusInternalServerError || left == 0 || time.Since(began) > 2*time.Second {
			return reply, err
		}
		_ = reply.Body.Close()
	}
}

// WrappedRoundTripper lets client-go reach the transport, to cancel a request.
func (t retried) WrappedRoundTripper() http.RoundTripper { return t.next }
