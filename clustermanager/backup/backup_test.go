package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/hk/hk/provisioner/node"
)

const testKey = "testdata/test-only.key"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err, cause error, text string) {
	t.Helper()
	if !errors.Is(err, cause) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q and %q", err, cause, text)
	}
}

func testRecipient() age.Recipient {
	return LoadKeys([]string{testKey}, nil).files[0].identities[0].(*age.X25519Identity).Recipient()
}

func encrypt(plain []byte, to ...age.Recipient) []byte {
	var out bytes.Buffer
	w := must(age.Encrypt(&out, to...))
	must(w.Write(plain))
	check(w.Close())
	return out.Bytes()
}

// draft is a backup that a test may spoil before it is packed.
type draft struct {
	manifest map[string]any
	members  map[string][]byte
}

// newDraft has a snapshot of several of age's blocks.
func newDraft() draft {
	database := make([]byte, 200<<10)
	must(rand.Read(database))
	sum := sha256.Sum256(database)
	d := draft{map[string]any{"format": 1, "cluster": "shop", "id": "abc", "sha256": map[string]string{}}, map[string][]byte{}}
	d.set(stateMember, []byte("{}"))
	d.set("pki/ca.key", []byte("key"))
	d.set(snapshotMember, append(database, sum[:]...))
	return d
}

func (d draft) sums() map[string]string { return d.manifest["sha256"].(map[string]string) }

func (d draft) set(name string, content []byte) {
	d.members[name], d.sums()[name] = content, node.Sum(content)
}

func (d draft) pack() []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	add := func(name string, content []byte) {
		check(archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		must(archive.Write(content))
	}
	add(manifestMember, must(json.Marshal(d.manifest)))
	for name, content := range d.members {
		add(name, content)
	}
	check(errors.Join(archive.Close(), zipped.Close()))
	return out.Bytes()
}

func (d draft) file() []byte { return encrypt(d.pack(), testRecipient()) }

func openWith(t *testing.T, file []byte, keys *Keys) (*Backup, error) {
	folder := Folder(t.TempDir())
	check(os.WriteFile(folder.Path("b"), file, 0o600))
	return Open(t.Context(), folder, "b", keys)
}

func open(t *testing.T, file []byte) (*Backup, error) {
	return openWith(t, file, LoadKeys([]string{testKey}, nil))
}

// scripts/backup.sh made the fixture from a real etcd. Every later hk must open it.
func TestFormat1(t *testing.T) {
	b := must(open(t, must(os.ReadFile("testdata/format-1.hkbackup"))))
	if b.Cluster != "shop" || b.ID != "fixture0000000000000" || b.Kubernetes != "1.34.3" || b.Etcd != "3.6.17" || b.Revision != 2 ||
		!b.Time.Equal(time.Date(2026, 12, 25, 10, 47, 14, 0, time.UTC)) || !bytes.Contains(b.State, []byte(b.ID)) {
		t.Errorf("got %+v and state %s", b.Manifest, b.State)
	}
	if names := slices.Sorted(maps.Keys(b.PKI)); !slices.Equal(names, []string{"ca.crt", "ca.key", "next/ca.crt"}) {
		t.Errorf("the PKI has %q", names)
	}
	snapshot := must(io.ReadAll(b.Snapshot(t.Context())))
	if int64(len(snapshot)) != b.SnapshotSize || node.Sum(snapshot) != b.SHA256[snapshotMember] || !bytes.Contains(snapshot, []byte("/registry/greeting")) {
		t.Error("the snapshot is not the one that was saved")
	}
}

// The fixture has the members of format 1's, and a real repository of restic 0.14. Every later hk must open it.
func TestFormat2(t *testing.T) {
	b := must(open(t, must(os.ReadFile("testdata/format-2.hkbackup"))))
	if v := b.Volumes[0]; v.Name != "pvc-1" || v.Claim != "default/data" || v.Node != "shop-worker-01" || v.Snapshot == "" ||
		!slices.Equal(b.Missing, []string{"default/logs"}) || b.Password != "test-only" || b.SnapshotSize == 0 {
		t.Errorf("got %+v", b.Manifest)
	}
	if repository := must(io.ReadAll(b.OwnRepository(t.Context()))); !bytes.Contains(repository, []byte("repository/snapshots/"+b.Volumes[0].Snapshot)) {
		t.Error("the repository lacks the volume's snapshot")
	}
}

func TestTruncation(t *testing.T) {
	const block = 64<<10 + 16
	file := newDraft().file()
	payload := bytes.Index(file, []byte("\n--- ")) + len("\n--- \n") + 43 + 16
	for _, size := range []int{0, 5, 40, payload - 20, payload - 1, payload, payload + 9, payload + block, payload + 3*block, len(file) / 2, len(file) - 1} {
		_, err := open(t, file[:size])
		wantError(t, err, ErrTruncated, ErrUnusable.Error())
	}
}

func TestForeignAndDamagedFiles(t *testing.T) {
	_, err := open(t, []byte("hello"))
	wantError(t, err, ErrNotBackup, "not encrypted with age")
	_, err = open(t, encrypt([]byte("some other secret"), testRecipient()))
	wantError(t, err, ErrNotBackup, "gzip")

	file := newDraft().file()
	file[len(file)/2] ^= 1
	_, err = open(t, file)
	wantError(t, err, ErrDamaged, "")

	packed := newDraft().pack()
	_, err = open(t, encrypt(packed[:len(packed)-1], testRecipient()))
	wantError(t, err, ErrDamaged, "")
}

func TestSpoiledContent(t *testing.T) {
	for text, c := range map[string]struct {
		spoil func(draft)
		cause error
	}{
		"lacks the repository":   {func(d draft) { d.manifest["volumes"] = []Volume{{Name: "data"}} }, ErrDamaged},
		"has format 3":           {func(d draft) { d.manifest["format"], d.manifest["cluster"] = 3, 7 }, ErrNewerFormat},
		"lacks the format":       {func(d draft) { delete(d.manifest, "id") }, ErrNotBackup},
		`"state.json" does not`:  {func(d draft) { d.members[stateMember] = []byte("[]") }, ErrDamaged},
		"its own checksum":       {func(d draft) { d.set(snapshotMember, d.members[snapshotMember][1:]) }, ErrDamaged},
		`lacks ["pki/ca.key"]`:   {func(d draft) { delete(d.members, "pki/ca.key") }, ErrDamaged},
		`"more" does not belong`: {func(d draft) { d.members["more"] = nil }, ErrDamaged},
		`"pki/../x" does not`:    {func(d draft) { d.set("pki/../x", nil) }, ErrDamaged},
		"or the snapshot":        {func(d draft) { delete(d.members, snapshotMember); delete(d.sums(), snapshotMember) }, ErrDamaged},
	} {
		d := newDraft()
		c.spoil(d)
		_, err := open(t, d.file())
		wantError(t, err, c.cause, text)
	}
}

func TestSnapshotOfAReplacedFile(t *testing.T) {
	b := must(open(t, newDraft().file()))
	check(b.store.Put(t.Context(), b.name, bytes.NewReader(newDraft().file())))
	if _, err := io.ReadAll(b.Snapshot(t.Context())); err == nil || !strings.Contains(err.Error(), "was replaced") {
		t.Errorf("got %v", err)
	}
}
