package kubeconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hk/hk/clustermanager/atomicfile"
)

const (
	lockPatience = 5 * time.Second
	lockRetry    = 20 * time.Millisecond
)

// Merge adds a to the kubeconfig at path, in place of what hk wrote there
// before for this cluster, and returns the name of its main context. Every
// other entry stays, and so does the current context if there is one.
//
// Comments do not survive, so the previous bytes are kept in the file that
// backup names: PATH.hk-backup the first time, which is never overwritten, and
// PATH.hk-previous after that. It is empty if there was nothing to keep.
func (a Access) Merge(path string) (context, backup string, err error) {
	unlock, err := lock(path)
	if err != nil {
		return "", "", err
	}
	defer func() { err = errors.Join(err, unlock()) }()

	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	config, err := decode(before)
	if err != nil {
		return "", "", fmt.Errorf("%s was left as it is, because hk cannot read all of it as a kubeconfig: %w", path, err)
	}
	if context, err = a.addTo(config); err != nil {
		return "", "", err
	}
	after, err := encode(config)
	if err != nil {
		return "", "", err
	}
	if len(before) > 0 && !bytes.Equal(before, after) {
		if backup, err = keep(path, before); err != nil {
			return "", "", err
		}
	}
	if err := atomicfile.Write(path, after, 0o600); err != nil {
		return "", "", err
	}
	return context, backup, nil
}

func keep(path string, data []byte) (string, error) {
	backup := path + ".hk-backup"
	if _, err := os.Lstat(backup); !errors.Is(err, fs.ErrNotExist) {
		backup = path + ".hk-previous"
	}
	return backup, atomicfile.Write(backup, data, 0o600)
}

// lock takes the lock that kubectl takes to change a kubeconfig: a file beside
// it, which exists for as long as it is held.
func lock(path string) (unlock func() error, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("make the kubeconfig's folder: %w", err)
	}
	name := path + ".lock"
	err = wait.PollUntilContextTimeout(context.Background(), lockRetry, lockPatience, true, func(context.Context) (bool, error) {
		file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("lock the kubeconfig: %w", err)
		}
		unlock = func() error { return errors.Join(file.Close(), os.Remove(name)) }
		return true, nil
	})
	if wait.Interrupted(err) {
		return nil, fmt.Errorf("another program is changing %s: if none is running, remove %s", path, name)
	}
	return unlock, err
}
