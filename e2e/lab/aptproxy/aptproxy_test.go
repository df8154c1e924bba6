//go:build linux

package aptproxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// newProxy's upstream answers with the path and the number of the request.
func newProxy(t *testing.T) (*Proxy, *httptest.Server) {
	var requests atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "missing") {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprint(w, r.URL.Path, " ", requests.Add(1))
	}))
	t.Cleanup(upstream.Close)
	return &Proxy{Upstream: upstream.URL + "/mirror", Dir: t.TempDir()}, upstream
}

func expect(t *testing.T, p *Proxy, target string, status int, body string) {
	t.Helper()
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, http.NoBody))
	if w.Code != status || !strings.HasPrefix(w.Body.String(), body) {
		t.Errorf("%s: %d %q, want %d %q", target, w.Code, w.Body, status, body)
	}
}

func TestIndexesExpireAndPackagesDoNot(t *testing.T) {
	p, upstream := newProxy(t)
	const index, deb = "/dists/trixie/InRelease", "/pool/main/a/a_1+b1~x_all.deb"
	age := func() {
		for _, name := range []string{index, deb} {
			if err := os.Chtimes(filepath.Join(p.Dir, name), time.Time{}, time.Now().Add(-2*indexLifetime)); err != nil {
				t.Fatal(err)
			}
		}
	}
	for range 2 {
		expect(t, p, Prefix+index, 200, "/mirror"+index+" 1")
		expect(t, p, Prefix+deb, 200, "/mirror"+deb+" 2")
	}
	age()
	expect(t, p, Prefix+index, 200, "/mirror"+index+" 3")
	expect(t, p, Prefix+deb, 200, "/mirror"+deb+" 2")

	age()
	upstream.Close()
	expect(t, p, Prefix+index, 200, "/mirror"+index+" 3")
	expect(t, p, Prefix+"/pool/new.deb", 502, "")
}

func TestForwardsOnlyToTheArchive(t *testing.T) {
	p, _ := newProxy(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the proxy went to the host that the request named")
	}))
	defer other.Close()
	expect(t, p, other.URL+Prefix+"/pool/a/a.deb", 200, "/mirror/pool/a/a.deb 1")
	for _, path := range []string{"/pool/a/a.deb", Prefix + "/README", Prefix + "/pool/../../x", Prefix + "/pool/a", Prefix + "/pool/missing"} {
		expect(t, p, path, 404, "")
	}
}
