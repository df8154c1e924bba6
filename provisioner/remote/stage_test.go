//go:build linux

package remote

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"
)

func eachUpload(t *testing.T, test func(t *testing.T, s *server, h *Host)) {
	t.Helper()
	for name, s := range map[string]*server{
		"sftp":    {},
		"sudo":    {user: "ops"},
		"no sftp": {noSFTP: true, user: "ops"},
		"chatty":  {rc: "echo Welcome"},
	} {
		t.Run(name, func(t *testing.T) { test(t, s, node(t, s)) })
	}
}

func TestStage(t *testing.T) {
	t.Parallel()
	eachUpload(t, func(t *testing.T, s *server, h *Host) {
		dir := s.root + "/var/lib/hk/stage"
		old, recent := writeFile(t, dir+"/old", ""), writeFile(t, dir+"/recent", "")
		check(t, os.Chtimes(old, time.Time{}, time.Now().Add(-24*time.Hour)))
		for _, content := range []string{"", "exit 1\n", strings.Repeat("\x00\xff\n\036 binary", 300_000)} {
			path := must(h.Stage(t.Context(), strings.NewReader(content)))(t)
			equal(t, "content", readFile(t, path), content)
			equal(t, "folder", filepath.Dir(path), dir)
			for file, mode := range map[string]os.FileMode{path: 0o600, dir: 0o700, filepath.Dir(dir): 0o711} {
				equal(t, "mode of "+file, must(os.Stat(file))(t).Mode().Perm(), mode)
			}
		}
		equal(t, "leftovers", [2]bool{exists(old), exists(recent)}, [2]bool{false, true})
		if !s.noSFTP && s.rc == "" {
			equal(t, "SFTP sessions", s.sftps.Load(), 1)
			equal(t, "execs", strings.Count(s.noted(&s.commands), "bash"), 1)
		}

		check(t, os.RemoveAll(s.root+"/var"))
		equal(t, "after the folder was removed", readFile(t, must(h.Stage(t.Context(), strings.NewReader("again")))(t)), "again")
	})
}

func TestStageNeverPassesOffPartOfAFile(t *testing.T) {
	t.Parallel()
	eachUpload(t, func(t *testing.T, _ *server, h *Host) {
		path, err := h.Stage(t.Context(), io.MultiReader(strings.NewReader("part"), iotest.ErrReader(io.ErrUnexpectedEOF)))
		failed(t, err, io.ErrUnexpectedEOF)
		equal(t, "path", path, "")
	})
}

// tripwire acts once its content has begun to be read.
type tripwire struct {
	io.ReadSeeker
	act func()
}

func (r tripwire) Read(p []byte) (int, error) {
	defer r.act()
	return r.ReadSeeker.Read(p)
}

func TestStageAfterADrop(t *testing.T) {
	t.Parallel()
	content := strings.Repeat("0123456789", 20_000)
	eachUpload(t, func(t *testing.T, s *server, h *Host) {
		path := must(h.Stage(t.Context(), tripwire{strings.NewReader(content), sync.OnceFunc(s.drop)}))(t)
		equal(t, "content", readFile(t, path), content)

		_, err := h.Stage(t.Context(), struct{ io.Reader }{tripwire{strings.NewReader(content), sync.OnceFunc(s.drop)}})
		failed(t, err, errDropped)
	})
}
