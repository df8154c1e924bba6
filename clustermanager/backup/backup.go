// Package backup reads, verifies and stores the files that scripts.Backup makes.
// Plain text is never written to disk, and the etcd snapshot is only streamed.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Format is the newest version of the file that this hk reads.
const Format = 1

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
}

// Backup is a file that was verified to its last byte. That does not show who
// made it: anyone who has a recipient's public key can make one.
type Backup struct {
	Manifest
	// State is for state.Decode.
	State []byte
	// PKI has the files of pki.Folder, by their paths below it.
	PKI          map[string][]byte
	SnapshotSize int64

	store Store
	name  string
	keys  *Keys
}

// Open reads the named backup whole.
func Open(ctx context.Context, store Store, name string, keys *Keys) (*Backup, error) {
	b := &Backup{PKI: map[string][]byte{}, store: store, name: name, keys: keys}
	if err := b.read(ctx, io.Discard); err != nil {
		return nil, err
	}
	return b, nil
}

// Snapshot fetches and decrypts the file again, for its etcd snapshot. The
// stream ends in io.EOF only if it was the snapshot that Open verified.
func (b *Backup) Snapshot(ctx context.Context) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		again := &Backup{PKI: map[string][]byte{}, store: b.store, name: b.name, keys: b.keys}
		err := again.read(ctx, w)
		if err == nil && again.SHA256[snapshotMember] != b.SHA256[snapshotMember] {
			err = fmt.Errorf("%s was replaced after it was verified", b.store.Path(b.name))
		}
		w.CloseWithError(err)
	}()
	return r
}

func (b *Backup) read(ctx context.Context, snapshot io.Writer) error {
	file, err := b.store.Get(ctx, b.name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	from := &source{ctx: ctx, r: file}
	plain, err := decrypt(from, b.keys)
	if err == nil {
		err = b.unpack(plain, snapshot)
	}
	switch {
	case from.failed != nil:
		return fmt.Errorf("read %s: %w", b.store.Path(b.name), from.failed)
	case err != nil:
		return fmt.Errorf("%s %w: %w", b.store.Path(b.name), ErrUnusable, err)
	}
	return nil
}
