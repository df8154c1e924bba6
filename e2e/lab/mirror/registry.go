//go:build linux

package mirror

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hk/hk/e2e/lab/artifacts"
	"github.com/hk/hk/e2e/lab/cache"
)

var registryPath = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs)/(sha256:[0-9a-f]{64}|\w[\w.-]*)$`)

// A Registry is the pull half of the OCI distribution API. It mirrors every
// registry at once, by ignoring the ns parameter that says which one is meant.
type Registry struct {
	// Images is keyed by REPOSITORY:TAG.
	Images map[string]cache.Recipe
	Store  cache.Store
	Build  Build
}

func (g Registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		refuse(w, http.StatusMethodNotAllowed, "UNSUPPORTED")
		return
	}
	if r.URL.Path == "/v2/" {
		return
	}
	parts := registryPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		refuse(w, http.StatusNotFound, "NAME_UNKNOWN")
		return
	}
	repository, kind, reference := parts[1], parts[2], parts[3]
	mediaType, unknown := "application/octet-stream", "BLOB_UNKNOWN"
	if kind == "manifests" {
		mediaType, unknown = string(types.OCIManifestSchema1), "MANIFEST_UNKNOWN"
	}

	file, err := g.find(repository, reference)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case file == "":
		refuse(w, http.StatusNotFound, unknown)
	default:
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("Docker-Content-Digest", filepath.Base(file))
		http.ServeFile(w, r, file)
	}
}

// find returns the blob that a tag or digest names, or "" if there is none.
func (g Registry) find(repository, reference string) (string, error) {
	if recipe, ok := g.Images[repository+":"+reference]; ok {
		dir, err := g.Build(recipe)
		if err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(filepath.Join(dir, artifacts.ManifestFile))
	}
	if !strings.HasPrefix(reference, "sha256:") {
		return "", nil
	}
	// A client learns digests from a tag, so their image is already built.
	for name, recipe := range g.Images {
		if !strings.HasPrefix(name, repository+":") {
			continue
		}
		file := filepath.Join(g.Store.Dir(recipe), reference)
		if _, err := os.Stat(file); err == nil {
			return file, nil
		}
	}
	return "", nil
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"errors":[{"code":%q,"message":"not served by the lab"}]}`, code)
}
