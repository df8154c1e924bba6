//go:build linux

package artifacts

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/cache"
)

func TestVersionsAreThoseOfTheModules(t *testing.T) {
	for file, want := range map[string]string{
		"etcd-old.mod":        "go.etcd.io/etcd/server/v3 v" + OldEtcdVersion,
		"kubernetes-1.37.mod": "k8s.io/kubernetes v" + NewestKubernetes,
		"kubernetes-1.36.mod": "k8s.io/kubernetes v" + PreviousKubernetes,
		"kubernetes-1.35.mod": "k8s.io/kubernetes v" + OlderKubernetes,
		"etcd.mod":            "go.etcd.io/etcd/server/v3 v" + EtcdVersion,
		"containerd.mod":      "github.com/containerd/containerd/v2 v" + ContainerdVersion,
		"runc.mod":            "github.com/opencontainers/runc v" + RuncVersion,
		"cni.mod":             "github.com/containernetworking/plugins v" + CNIVersion,
	} {
		if text, err := modules.ReadFile("modules/" + file); err != nil || !strings.Contains(string(text), want+" ") {
			t.Errorf("%s does not require %s (%v)", file, want, err)
		}
	}
}

func TestReleaseHasItsChecksum(t *testing.T) {
	store := cache.Store{Root: t.TempDir(), Progress: io.Discard}
	c := NewCatalog(store)
	source := cache.Recipe{Name: "tool", Build: func(_ context.Context, dir string) error {
		return os.WriteFile(filepath.Join(dir, "tool"), []byte("content"), 0o755)
	}}
	c.addFile(release{url: "host/v1/tool.amd64", sumName: "*.sha256", sumFormat: namedSum, source: source, binary: "tool"})
	dir, err := store.Get(t.Context(), c.Files["host/v1/tool.amd64.sha256"])
	if err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("%x  tool.amd64\n", sha256.Sum256([]byte("content")))
	if got, err := os.ReadFile(filepath.Join(dir, "tool.amd64.sha256")); err != nil || string(got) != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestDownloadChecksTheSum(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".sha256") {
			_, _ = fmt.Fprintf(w, "%x", sha256.Sum256([]byte("/good")))
			return
		}
		_, _ = io.WriteString(w, r.URL.Path)
	}))
	defer server.Close()
	if err := download(t.Context(), server.URL+"/good", ".sha256", t.TempDir()); err != nil {
		t.Error(err)
	}
	if err := download(t.Context(), server.URL+"/damaged", ".sha256", t.TempDir()); err == nil {
		t.Error("a damaged file was accepted")
	}
}
