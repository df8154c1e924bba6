package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFrom is Write for content that is too large for memory. If reading it
// fails, path stays as it was.
func WriteFrom(path string, content io.Reader, perm fs.FileMode) error {
	if err := writeFrom(path, content, perm); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func writeFrom(path string, content io.Reader, perm fs.FileMode) error {
	target, err := prepare(path)
	if err != nil {
		return err
	}
	dir := filepath.Dir(target)
	temp, err := os.CreateTemp(dir, ".hk-*.tmp")
	if err != nil {
		return err
	}
	if _, err = io.Copy(temp, content); err == nil {
		err = fill(temp, nil, perm)
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return syncDir(dir)
}
