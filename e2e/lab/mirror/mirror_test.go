//go:build linux

package mirror

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/artifacts"
	"github.com/hk/hk/e2e/lab/cache"
)

func TestServesOnlyTheCatalog(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	store := cache.Store{Root: t.TempDir(), Progress: io.Discard}
	build := func(r cache.Recipe) (string, error) { return store.Get(t.Context(), r) }
	good := cache.Recipe{Name: "good", Build: func(_ context.Context, dir string) error {
		return errors.Join(os.WriteFile(filepath.Join(dir, digest), []byte("content"), 0o644),
			os.Symlink(digest, filepath.Join(dir, artifacts.ManifestFile)))
	}}
	bad := cache.Recipe{Name: "bad", Build: func(context.Context, string) error { return errors.New("no compiler") }}
	files := Files(map[string]cache.Recipe{"host/" + digest: good, "host/bad": bad}, build)
	registry := Registry{Images: map[string]cache.Recipe{"a/b:v1": good}, Store: store, Build: build}

	for _, c := range []struct {
		handler      http.Handler
		method, path string
		status       int
		body, digest string
	}{
		{registry, "GET", "/v2/", 200, "", ""},
		{registry, "GET", "/v2/a/b/manifests/v1?ns=example.test", 200, "content", digest},
		{registry, "HEAD", "/v2/a/b/manifests/" + digest, 200, "", digest},
		{registry, "GET", "/v2/a/b/blobs/" + digest, 200, "content", digest},
		{registry, "GET", "/v2/a/blobs/" + digest, 404, "BLOB_UNKNOWN", ""},
		{registry, "GET", "/v2/a/b/manifests/v2", 404, "MANIFEST_UNKNOWN", ""},
		{registry, "PUT", "/v2/a/b/manifests/v1", 405, "UNSUPPORTED", ""},
		{files, "GET", "/host/" + digest, 200, "content", ""},
		{files, "GET", "/host/" + artifacts.ManifestFile, 404, "", ""},
		{files, "GET", "/host/bad", 500, "no compiler", ""},
	} {
		w := httptest.NewRecorder()
		c.handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), c.method, c.path, http.NoBody))
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.body) || w.Header().Get("Docker-Content-Digest") != c.digest {
			t.Errorf("%s %s: %d %q %v", c.method, c.path, w.Code, w.Body, w.Header())
		}
	}
}
