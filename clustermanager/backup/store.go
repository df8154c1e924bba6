package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/atomicfile"
)

// Store is a flat set of backups, which it sees only encrypted.
type Store interface {
	// Put stores all of content, or nothing.
	Put(ctx context.Context, name string, content io.Reader) error
	// List returns a cluster's backups, oldest first.
	List(ctx context.Context, cluster string) ([]Entry, error)
	// Get's error is fs.ErrNotExist where there is no such backup.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// Path says where a name is, as the user would write it.
	Path(name string) string
}

// Entry is a stored backup.
type Entry struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	Size int64     `json:"size"`
}

// TimeOf returns the time in the name of one of the cluster's backups, or false for any other name.
func TimeOf(cluster, name string) (time.Time, bool) {
	const layout = "20060102T150405Z.hkbackup"
	rest, ours := strings.CutPrefix(name, cluster+"-")
	made, err := time.Parse(layout, rest)
	return made, ours && err == nil && len(rest) == len(layout)
}

// Folder is a Store on this machine. Put makes the folder.
type Folder string

// Path implements Store.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Put implements Store.
func (f Folder) Put(ctx context.Context, name string, content io.Reader) error {
	return atomicfile.WriteFrom(f.Path(name), &source{ctx: ctx, r: content}, 0o600)
}

// Get implements Store.
func (f Folder) Get(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(f.Path(name))
}

// List implements Store.
func (f Folder) List(_ context.Context, cluster string) ([]Entry, error) {
	files, err := os.ReadDir(f.Path("."))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, file := range files {
		made, ours := TimeOf(cluster, file.Name())
		if !ours || file.IsDir() {
			continue
		}
		info, err := os.Stat(f.Path(file.Name()))
		if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{file.Name(), made, info.Size()})
	}
	return entries, nil
}
