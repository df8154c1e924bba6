// Package atomicfile replaces a file so that a reader, a crash or a full disk
// finds either the old content or the new, whole.
package atomicfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// maxLinks is Linux's limit on a chain of symbolic links.
const maxLinks = 40

// Write makes path hold data, with exactly the mode perm. It makes missing
// folders with mode 0700. A symbolic link stays, and its target is written.
func Write(path string, data []byte, perm fs.FileMode) error {
	return WriteFrom(path, bytes.NewReader(data), perm)
}

// WriteFrom is Write for content that is too large for memory. If reading it
// fails, path stays as it was.
func WriteFrom(path string, content io.Reader, perm fs.FileMode) error {
	if err := write(path, content, perm); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func write(path string, content io.Reader, perm fs.FileMode) error {
	target, err := prepare(path)
	if err != nil {
		return err
	}
	dir := filepath.Dir(target)
	temp, err := os.CreateTemp(dir, ".hk-*.tmp")
	if err != nil {
		return err
	}
	err = errors.Join(fill(temp, content, perm), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return syncDir(dir)
}

// prepare returns the file that path leads to, and makes its folder.
// filepath.EvalSymlinks alone would fail on a link whose target is yet to be written.
func prepare(path string) (string, error) {
	for range maxLinks {
		// Split, unlike Dir and Join, leaves ".." for the file system to resolve.
		dir, name := filepath.Split(path)
		if err := os.MkdirAll(dir+".", 0o700); err != nil {
			return "", err
		}
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return path, nil
		case err != nil:
			return "", err
		case info.Mode().IsRegular():
			return path, nil
		case info.Mode()&fs.ModeSymlink == 0:
			// A rename would put a plain file in the place of a device or pipe.
			return "", errors.New("not a regular file")
		}
		if path, err = os.Readlink(path); err != nil {
			return "", err
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
	return "", errors.New("too many levels of symbolic links")
}

func fill(file *os.File, content io.Reader, perm fs.FileMode) error {
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.Chmod(perm); err != nil {
		return err
	}
	return file.Sync()
}

// syncDir makes the rename survive a power cut, where the system can.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	err = dir.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}
