package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// ErrNoCluster says that the store has no trace of a cluster.
var ErrNoCluster = errors.New("no such cluster")

// ErrBusy says that someone else is at work on a cluster.
var ErrBusy = errors.New("another run")

// Store is hk's home folder.
type Store struct{ Home string }

// Folder returns where a cluster's state and logs are.
func (s Store) Folder(name string) string { return filepath.Join(s.Home, "clusters", name) }

func (s Store) path(name string) string { return filepath.Join(s.Folder(name), "state.json") }

// Names lists the clusters, also those whose state is missing or damaged.
func (s Store) Names() ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(s.Home, "clusters"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if s.hasTrace(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// hasTrace passes over hidden files, which an interrupted first save leaves.
func (s Store) hasTrace(name string) bool {
	entries, err := os.ReadDir(s.Folder(name))
	return errors.Is(err, fs.ErrPermission) ||
		slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") })
}

// Load reads a cluster's state.
func (s Store) Load(name string) (*State, error) {
	if !s.hasTrace(name) {
		return nil, ErrNoCluster
	}
	data, err := os.ReadFile(s.path(name))
	if err != nil {
		return nil, fmt.Errorf("read the state of %s: %w", name, err)
	}
	loaded, err := Decode(data)
	if err == nil && loaded.Spec.Name != name {
		err = fmt.Errorf("it is that of the cluster %s", loaded.Spec.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.path(name), err)
	}
	return loaded, nil
}

// Remove drops all that the store has of a cluster.
func (s Store) Remove(name string) error {
	// In one step, so that an interruption leaves no folder without its state.
	trash := filepath.Join(s.Home, ".removed-"+name)
	if err := os.RemoveAll(trash); err != nil {
		return err
	}
	if err := os.Rename(s.Folder(name), trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(trash)
}

// Lock keeps other runs on this machine off a cluster, until unlock is called
// or the process ends. They are told who holds it.
func (s Store) Lock(name, holder string) (unlock func(), err error) {
	path := filepath.Join(s.Home, "locks", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	// The name has a file of its own, since Windows lets nobody read a locked one.
	if !locked {
		other, _ := os.ReadFile(path + ".holder")
		return nil, fmt.Errorf("%w is changing %s: %s", ErrBusy, name, other)
	}
	unlock = func() { _ = lock.Unlock() }
	if err := os.WriteFile(path+".holder", []byte(holder), 0o600); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
