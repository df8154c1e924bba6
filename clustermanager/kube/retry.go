package kube

import "net/http"

// retried has client-go repeat a read that the API server has failed, which it does up to ten times on a Retry-After.
// After a member of etcd has lost its power, each of the server's connections to it fails one request, however much later.
type retried struct{ next http.RoundTripper }

func (t retried) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(r)
	if err == nil && r.Method == http.MethodGet && reply.StatusCode == http.StatusInternalServerError && reply.Header.Get("Retry-After") == "" {
		reply.Header.Set("Retry-After", "0")
	}
	return reply, err
}

// WrappedRoundTripper lets client-go reach the transport, to cancel a request.
func (t retried) WrappedRoundTripper() http.RoundTripper { return t.next }
