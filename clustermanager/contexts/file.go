package contexts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/hk/hk/clustermanager/atomicfile"
)

const (
	formatVersion = 1
	lockPatience  = 10 * time.Second
	lockRetry     = 20 * time.Millisecond
)

type file struct {
	Version  int                    `json:"version"`
	Active   string                 `json:"active,omitempty"`
	Contexts map[string]credentials `json:"contexts"`
	Keys     map[string]Key         `json:"sshKeys,omitempty"`
	Dropped  dropped                `json:"dropped,omitzero"`
}

type credentials struct {
	Token string `json:"token"`
}

// load needs no lock, because the file is only ever replaced whole.
func (s Store) load() (*file, error) {
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return &file{Version: formatVersion, Contexts: map[string]credentials{}}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the contexts: %w", err)
	}
	var f file
	err = json.Unmarshal(data, &f)
	// Unmarshal fills in the version even if a newer format's other fields do not fit.
	if f.Version > formatVersion {
		return nil, fmt.Errorf("%s has format %d, and this hk reads format %d: upgrade hk", s.path, f.Version, formatVersion)
	}
	if err == nil {
		err = f.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): repair it, or remove it and add the contexts again", s.path, err)
	}
	return &f, nil
}

func (f *file) check() error {
	if f.Version != formatVersion {
		return errors.New("it has no format version")
	}
	if f.Contexts == nil {
		return errors.New(`it has no "contexts"`)
	}
	if _, ok := f.Contexts[f.Active]; !ok && f.Active != "" {
		return fmt.Errorf("the active context %q is not in it", f.Active)
	}
	for _, name := range f.names() {
		if err := validate(name, f.Contexts[name].Token); err != nil {
			return fmt.Errorf("context %q: %w", name, err)
		}
	}
	return nil
}

// change saves what edit did, unless it fails.
func (s Store) change(edit func(*file) error) (err error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return fmt.Errorf("save the contexts: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(s.path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another hk has held %s for %s: try again when it has ended", lock.Path(), lockPatience)
	} else if err != nil {
		return fmt.Errorf("lock the contexts: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	f, err := s.load()
	if err != nil {
		return err
	}
	if err := edit(f); err != nil {
		return err
	}
	data, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the contexts: %w", err)
	}
	return atomicfile.Write(s.path, append(data, '\n'), 0o600)
}
