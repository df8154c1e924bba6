//go:build linux

// Package mirror serves release files and container images over HTTP, building
// each when it is first asked for.
package mirror

import (
	"net/http"
	"path"
	"path/filepath"
	"strings"

	"github.com/hk/hk/e2e/lab/cache"
)

// Build returns a recipe's folder. It takes no request's context, because a
// client that gives up must not end a build that the next one needs.
type Build func(cache.Recipe) (string, error)

// Files serves /HOST/PATH for the keys of files, as artifacts.Catalog has them.
func Files(files map[string]cache.Recipe, build Build) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		recipe, ok := files[strings.TrimPrefix(r.URL.Path, "/")]
		if !ok {
			http.NotFound(w, r)
			return
		}
		dir, err := build(recipe)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		http.ServeFile(w, r, filepath.Join(dir, path.Base(r.URL.Path)))
	})
}
