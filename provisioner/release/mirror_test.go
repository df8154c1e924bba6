package release

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func sumOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestSumReadsUpstreamsFormats(t *testing.T) {
	file := File{URL: "https://example.com/v1/runc.arm64"}
	right, other := sumOf("right"), sumOf("other")
	for sums, found := range map[string]bool{
		right:                           true,
		strings.ToUpper(right) + "\r\n": true,
		other + "  runc.amd64\n" + right + " *dist/runc.arm64\n":                          true,
		"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + right + "  runc.arm64\n": true,
		other + "  runc.arm64.asc\n":                                                      false,
		right[:62]:                                                                        false,
		"<html>Sign in</html>":                                                            false,
	} {
		if got, err := file.Sum([]byte(sums)); (err == nil) != found || found && got != right {
			t.Errorf("%q gives %q (%v)", sums, got, err)
		}
	}
}

func TestCopyKeepsOnlyAWholeAndRightFile(t *testing.T) {
	const path = "dl.k8s.io/release/v1.34.3/bin/linux/arm64/kubelet"
	for problem, answer := range map[string]http.HandlerFunc{
		"":               func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "program") },
		"wrong checksum": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "another") },
		"404":            http.NotFound,
		"502":            func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "7")
			_, _ = io.WriteString(w, "pro")
		},
	} {
		t.Run(problem, func(t *testing.T) {
			mux := http.NewServeMux()
			mux.Handle("/files/"+path, answer)
			mux.HandleFunc("/files/"+path+".sha256", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, sumOf("program")) })
			folder := t.TempDir()
			wantError(t, Versions{Kubernetes: "1.34.3"}.Kube("kubelet", "arm64").CopyTo(t.Context(), serve(t, mux)+"/files/", folder), problem)

			want := map[string]string{}
			if problem == "" {
				want[path], want[path+".sha256"] = "program", sumOf("program")
			}
			if got := filesIn(t, os.DirFS(folder)); !maps.Equal(got, want) {
				t.Errorf("the folder has %q, want %q", got, want)
			}
		})
	}
}

func filesIn(t *testing.T, folder fs.FS) map[string]string {
	files := map[string]string{}
	wantError(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files[path] = string(content)
		return err
	}), "")
	return files
}

func TestCopyImageKeepsEveryArchitecture(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	newRegistry := func() string { return serve(t, registry.New(registry.Logger(log.New(io.Discard, "", 0)))) }
	on := func(registry, image string) name.Reference {
		reference, err := name.ParseReference(strings.TrimPrefix(registry, "http://") + image)
		wantError(t, err, "")
		return reference
	}
	from := newRegistry()
	index, err := random.Index(64, 1, 2)
	wantError(t, err, "")
	digest, _ := index.Digest()
	wantError(t, remote.WriteIndex(on(from, "/coredns/coredns:v1"), index), "")

	for _, c := range []struct{ image, path, want string }{
		{":v1", "", "/coredns/coredns:v1"},
		{":v1", "/k8s/", "/k8s/coredns/coredns:v1"},
		{":v1", "/v2/k8s", "/k8s/coredns/coredns:v1"},
		{"@" + digest.String(), "/v2", "/coredns/coredns@" + digest.String()},
	} {
		to := newRegistry()
		wantError(t, CopyImage(t.Context(), "registry.k8s.io/coredns/coredns"+c.image, from, to+c.path), "")
		if got, err := remote.Head(on(to, c.want)); err != nil || got.Digest != digest {
			t.Errorf("%+v: got %v (%v), want %s", c, got, err, digest)
		}
	}
	wantError(t, CopyImage(t.Context(), "registry.k8s.io/absent:v1", from, from), "copy registry.k8s.io/absent:v1")
	wantError(t, CopyImage(t.Context(), "registry.k8s.io/pause:v1", from, "mirror.example.com"), "is not a URL")
}
