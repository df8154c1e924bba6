package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

const (
	manifestMember   = "manifest.json"
	stateMember      = "state.json"
	pkiFolder        = "pki/"
	snapshotMember   = "etcd.snapshot"
	passwordMember   = "volumes.password"
	repositoryMember = "volumes.tar"

	maxManifest = 1 << 20
	// maxHeld bounds the state and the PKI together, which are kept in memory.
	maxHeld = 64 << 20
)

// streamed says where the members go that are too large to hold, by their names.
type streamed map[string]io.Writer

func (s streamed) of(name string) io.Writer { return cmp.Or(s[name], io.Discard) }

// unpack fills b from a gzipped tar, and passes the large members on.
func (b *Backup) unpack(plain io.Reader, to streamed) error {
	unzipped, err := gzip.NewReader(plain)
	if err != nil {
		return because(ErrNotBackup, err)
	}
	archive := tar.NewReader(unzipped)
	if err := b.readManifest(archive); err != nil {
		return because(ErrNotBackup, err)
	}
	if err := b.readMembers(archive, to); err != nil {
		return because(ErrDamaged, err)
	}
	// gzip's sum and age's last block come after the end of the tar.
	if _, err := io.Copy(io.Discard, unzipped); err != nil {
		return because(ErrDamaged, err)
	}
	return nil
}

// because gives err a cause, unless it has one.
func because(cause, err error) error {
	if errors.Is(err, ErrTruncated) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewerFormat) {
		return err
	}
	return fmt.Errorf("%w: %w", cause, err)
}

func (m *Manifest) readManifest(archive *tar.Reader) error {
	header, err := archive.Next()
	if err != nil {
		return err
	}
	if header.Name != manifestMember || header.Size > maxManifest {
		return errors.New("it does not start with a manifest")
	}
	text, err := io.ReadAll(archive)
	if err != nil {
		return err
	}
	// A newer format may give the other keys other types, which Unmarshal skips.
	err = json.Unmarshal(text, m)
	switch {
	case m.Format > Format:
		return fmt.Errorf("%w: it has format %d, and this hk reads only up to %d", ErrNewerFormat, m.Format, Format)
	case err != nil:
		return fmt.Errorf("its manifest: %w", err)
	case m.Format < 1 || m.Cluster == "" || m.ID == "":
		return errors.New("its manifest lacks the format, cluster or id")
	}
	return nil
}

func (b *Backup) readMembers(archive *tar.Reader, to streamed) error {
	awaited, room := maps.Clone(b.SHA256), int64(maxHeld)
	for {
		header, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
			break
		} else if err != nil {
			return err
		}
		name := header.Name
		want, listed := awaited[name]
		if !listed || header.Typeflag != tar.TypeReg || !fs.ValidPath(name) {
			return fmt.Errorf("%q does not belong in it", name)
		}
		delete(awaited, name)

		sum := sha256.New()
		content := io.TeeReader(archive, sum)
		if name == snapshotMember {
			b.SnapshotSize, err = header.Size, copySnapshot(to.of(name), content, header.Size)
		} else if name == repositoryMember {
			_, err = io.Copy(to.of(name), content)
		} else if room -= header.Size; room < 0 {
			err = fmt.Errorf("beside the snapshot and the volumes, it holds more than %d MiB", maxHeld>>20)
		} else {
			err = b.hold(name, content)
		}
		if err != nil {
			return err
		}
		if hex.EncodeToString(sum.Sum(nil)) != want {
			return fmt.Errorf("%q does not match its sum in the manifest", name)
		}
	}
	switch {
	case len(awaited) > 0:
		return fmt.Errorf("it lacks %q", slices.Sorted(maps.Keys(awaited)))
	case len(b.State) == 0 || len(b.PKI) == 0 || b.SnapshotSize == 0:
		return errors.New("it lacks the state, the PKI or the snapshot")
	case len(b.Volumes) > 0 && (b.Password == "" || b.Repository == "" && b.SHA256[repositoryMember] == ""):
		return errors.New("it lacks the repository of its volumes, or the password of that")
	}
	return nil
}

// hold passes over a member that it does not know, so that adding one needs no new format.
func (b *Backup) hold(name string, content io.Reader) error {
	data, err := io.ReadAll(content)
	if file, ok := strings.CutPrefix(name, pkiFolder); ok {
		b.PKI[file] = data
	} else if name == stateMember {
		b.State = data
	} else if name == passwordMember {
		b.Password = string(data)
	}
	return err
}

// copySnapshot checks the sum that etcd puts after its database.
func copySnapshot(to io.Writer, from io.Reader, size int64) error {
	from = io.TeeReader(from, to)
	sum := sha256.New()
	if _, err := io.CopyN(sum, from, size-sha256.Size); err != nil {
		return err
	}
	trailer, err := io.ReadAll(from)
	if err == nil && !bytes.Equal(trailer, sum.Sum(nil)) {
		return errors.New("the etcd snapshot does not match its own checksum")
	}
	return err
}
