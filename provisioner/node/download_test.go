package node

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/provisioner/remote"
)

func TestAFileThatNobodyCanFetchIsNamed(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(mirror.Close)
		s := &shell{answer: func(remote.Command) (string, error) {
			return "", &remote.ExitError{Code: unreachable, Stderr: "curl gave up"}
		}}
		err := Node{Shell: s}.Download(t.Context(), release.File{Name: "a", URL: "https://example.com/a"}, mirror.URL, "s1")
		for _, want := range []string{mirror.URL + "/example.com/a", http.StatusText(status), "curl gave up"} {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
		}
		equal(t, s.staged, nil)
	}
}

func TestAnImageThatNobodyCanPullIsNamed(t *testing.T) {
	mirror := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(mirror.Close)
	const image = "registry.example/pause:1"
	err := answering(image+"\n", &remote.ExitError{Code: unreachable, Stderr: "403 Forbidden"}).PullImages(t.Context(), []string{image}, nil, mirror.URL, "amd64")
	for _, want := range []string{image, "404", "403 Forbidden"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
