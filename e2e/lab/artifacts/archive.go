//go:build linux

package artifacts

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// An entry is a member of an archive. With neither from nor link it is a folder
// if its name ends in a slash, and else a file that holds text.
type entry struct {
	name string
	from string // a file or tree to copy
	link string // the target of a symbolic link
	text string
	mode int64 // for a folder or a program, where it is not 0755
}

func describe(entries []entry) string { return fmt.Sprintf("%+v", entries) }

// writeFile creates an executable file from what fill writes, and returns its
// SHA-256 in hex.
func writeFile(path string, fill func(io.Writer) error) (string, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	buffer := bufio.NewWriterSize(io.MultiWriter(file, hash), 1<<16)
	err = errors.Join(fill(buffer), buffer.Flush(), file.Close())
	return hex.EncodeToString(hash.Sum(nil)), err
}

func copyFrom(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}

// writeArchive writes a gzipped tar to w, and the plain tar to plain.
func writeArchive(w, plain io.Writer, entries []entry) error {
	zipper, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(io.MultiWriter(zipper, plain))
	for _, e := range entries {
		if err := e.write(archive); err != nil {
			return fmt.Errorf("archive %s: %w", e.name, err)
		}
	}
	return errors.Join(archive.Close(), zipper.Close())
}

func (e entry) write(archive *tar.Writer) error {
	switch {
	case e.from != "":
		return e.writeTree(archive)
	case e.link != "":
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: e.name, Linkname: e.link, Mode: 0o777})
	case strings.HasSuffix(e.name, "/"):
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: e.name, Mode: e.mode | 0o755})
	}
	if err := archive.WriteHeader(&tar.Header{Name: e.name, Mode: 0o644, Size: int64(len(e.text))}); err != nil {
		return err
	}
	_, err := io.WriteString(archive, e.text)
	return err
}

func (e entry) writeTree(archive *tar.Writer) error {
	return filepath.Walk(e.from, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name := e.name + strings.TrimPrefix(path, e.from)
		switch {
		case info.IsDir():
			return entry{name: name + "/"}.write(archive)
		case info.Mode()&fs.ModeSymlink != 0:
			target, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return entry{name: name, link: target}.write(archive)
		}
		header := &tar.Header{Name: name, Mode: 0o644, Size: info.Size()}
		if info.Mode()&0o100 != 0 {
			header.Mode = e.mode | 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		return copyFrom(archive, path)
	})
}
