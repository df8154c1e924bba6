package daemon

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hk/hk/clustermanager"
)

// Users call these routes from their own programs, so none may leave this list.
func TestReleasedRoutesStay(t *testing.T) {
	d := New(clustermanager.Manager{}, Config{})
	for mux, routes := range map[*http.ServeMux][][2]string{
		d.readOnly(): {{"GET", "/metrics"}, {"GET", "/healthz"}},
		d.control(): {
			{"GET", "/metrics"}, {"GET", "/healthz"}, {"GET", "/v1/status"}, {"GET", "/v1/events"},
			{"POST", "/v1/pause"}, {"POST", "/v1/resume"}, {"POST", "/v1/reconcile"},
		},
	} {
		for _, route := range routes {
			if _, pattern := mux.Handler(httptest.NewRequest(route[0], route[1], nil)); pattern == "" {
				t.Errorf("%s %s is no longer served", route[0], route[1])
			}
		}
	}
}
