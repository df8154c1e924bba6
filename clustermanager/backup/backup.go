// Package backup reads, verifies and stores the files that scripts.Backup makes.
// Plain text is never written to disk, and the etcd snapshot and the volumes are only streamed.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Format is the newest version of the file that this hk reads. Only a backup with volumes needs it.
const Format = 2

// ErrUnusable is in every error that is the file's or the key's fault, as
// opposed to the store's.
var ErrUnusable = errors.New("cannot be used")

// Why a backup is unusable.
var (
	ErrNotBackup   = errors.New("it is not an hk backup")
	ErrWrongKey    = errors.New("none of your keys opens it")
	ErrTruncated   = errors.New("it is cut short, or damaged at its end")
	ErrNewerFormat = errors.New("a newer hk made it")
	ErrDamaged     = errors.New("it is damaged")
)

// Manifest is the first member of a backup.
type Manifest struct {
	Format  int       `json:"format"`
	Cluster string    `json:"cluster"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	// Kubernetes and Etcd are versions, without a leading v.
	Kubernetes string `json:"kubernetes"`
	Etcd       string `json:"etcd"`
	// Revision is etcd's.
	Revision int64 `json:"revision"`
	// SHA256 has the sum of every other member.
	SHA256 map[string]string `json:"sha256"`

	// Volumes are in a restic repository, which is a member unless Repository says where it is.
	// Missing has the claims whose volumes could not be read, or whose nodes had left.
	Volumes    []Volume `json:"volumes,omitempty"`
	Missing    []string `json:"missing,omitempty"`
	Repository string   `json:"repository,omitempty"`
}

// Volume is a PersistentVolume whose data was saved.
type Volume struct {
	Name string `json:"name"`
	// Claim is NAMESPACE/NAME.
	Claim string `json:"claim"`
	Node  string `json:"node"`
	// Snapshot is restic's id.
	Snapshot string `json:"snapshot"`
	// Size is that of its tar stream, in bytes.
	Size int64 `json:"size"`
}

// Backup is a file that was verified to its last byte. Anyone who has a recipient's
// public key can make one, so only its PKI, which is secret, shows whose it is.
type Backup struct {
	Manifest
	// State is for state.Decode.
	State []byte
	// PKI has the files of pki.Folder, by their paths below it.
	PKI          map[string][]byte
	SnapshotSize int64
	// Password opens the repository of Volumes.
	Password string

	store Store
	name  string
	keys  *Keys
}

// Open reads the named backup whole.
func Open(ctx context.Context, store Store, name string, keys *Keys) (*Backup, error) {
	b := &Backup{PKI: map[string][]byte{}, store: store, name: name, keys: keys}
	if err := b.read(ctx, streamed{}); err != nil {
		return nil, err
	}
	return b, nil
}

// Place says where it was read.
func (b *Backup) Place() string { return b.store.Path(b.name) }

// Snapshot fetches and decrypts the file again, for its etcd snapshot. The
// stream ends in io.EOF only if it was the snapshot that Open verified.
func (b *Backup) Snapshot(ctx context.Context) io.ReadCloser { return b.stream(ctx, snapshotMember) }

// OwnRepository is like Snapshot, for the tar of the repository that a backup without a Repository holds.
func (b *Backup) OwnRepository(ctx context.Context) io.ReadCloser {
	return b.stream(ctx, repositoryMember)
}

func (b *Backup) stream(ctx context.Context, member string) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		again := &Backup{PKI: map[string][]byte{}, store: b.store, name: b.name, keys: b.keys}
		err := again.read(ctx, streamed{member: w})
		if err == nil && again.SHA256[member] != b.SHA256[member] {
			err = fmt.Errorf("%s was replaced after it was verified", b.store.Path(b.name))
		}
		w.CloseWithError(err)
	}()
	return r
}

func (b *Backup) read(ctx context.Context, to streamed) error {
	file, err := b.store.Get(ctx, b.name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	from := &source{ctx: ctx, r: file}
	plain, err := decrypt(from, b.keys)
	if err == nil {
		err = b.unpack(plain, to)
	}
	switch {
	case from.failed != nil:
		return fmt.Errorf("read %s: %w", b.store.Path(b.name), from.failed)
	case err != nil:
		return fmt.Errorf("%s %w: %w", b.store.Path(b.name), ErrUnusable, err)
	}
	return nil
}
