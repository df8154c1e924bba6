//go:build linux

// Package aptproxy is a caching Debian mirror. It is the lab's only door: it
// forwards to one upstream mirror, whatever host a request names.
package aptproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
)

// Prefix is the path under which the archive is served.
const Prefix = "/debian"

const (
	indexLifetime = time.Hour
	fetchTimeout  = 5 * time.Minute
)

var archivePath = regexp.MustCompile(`^(dists|pool)(/\w[\w.+~:-]*)+$`)

// A Proxy is an http.Handler.
type Proxy struct {
	// Upstream is the mirror's URL, without a final slash.
	Upstream string
	// Dir is where files are kept.
	Dir string

	fetches singleflight.Group
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, ok := strings.CutPrefix(r.URL.Path, Prefix+"/")
	if !ok || !archivePath.MatchString(name) {
		http.NotFound(w, r)
		return
	}
	file := filepath.Join(p.Dir, name)
	// Nodes that ask together share one fetch, so it must outlive the first.
	_, err, _ := p.fetches.Do(name, func() (any, error) {
		return nil, p.refresh(context.WithoutCancel(r.Context()), name, file)
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.NotFound(w, r)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	default:
		http.ServeFile(w, r, file)
	}
}

func (p *Proxy) refresh(ctx context.Context, name, file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return p.fetch(ctx, name, file)
	}
	if !info.Mode().IsRegular() {
		return fs.ErrNotExist
	}
	immutable := strings.HasPrefix(name, "pool/") || strings.Contains(name, "/by-hash/")
	if !immutable && time.Since(info.ModTime()) > indexLifetime {
		// If this fails the old index serves, so a warm lab works offline.
		_ = p.fetch(ctx, name, file)
	}
	return nil
}

func (p *Proxy) fetch(ctx context.Context, name, file string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	// Some mirrors read a plus as a space, which is why apt escapes it.
	url := p.Upstream + "/" + strings.ReplaceAll(name, "+", "%2b")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	// Or Go would unpack a .gz that the mirror labels as an encoding.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return save(file, response.Body)
	case http.StatusNotFound:
		return fs.ErrNotExist
	}
	return fmt.Errorf("the Debian mirror answered %s for %s", response.Status, name)
}

func save(file string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(file), ".partial-")
	if err != nil {
		return err
	}
	_, err = io.Copy(partial, content)
	if err := errors.Join(err, partial.Close()); err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return os.Rename(partial.Name(), file)
}
