package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/node"
)

// FuzzArchive changes the manifest, one member and the file's length. It packs them itself, and puts that member's
// sum in the place of SUM, since a change to the packed bytes gets no further than the checksums of tar and gzip.
func FuzzArchive(f *testing.F) {
	trailer := sha256.Sum256([]byte("database"))
	usual := map[string][]byte{stateMember: []byte("{}"), "pki/ca.key": []byte("key"), snapshotMember: append([]byte("database"), trailer[:]...)}
	manifest := func(more, name string) string {
		var sums string
		for _, other := range slices.Sorted(maps.Keys(usual)) {
			sums += fmt.Sprintf("%q:%q,", other, node.Sum(usual[other]))
		}
		return fmt.Sprintf(`{"format":2,"cluster":"shop","id":"abc","time":"2026-12-25T10:47:14Z","revision":2,%s"sha256":{%s%q:"SUM"}}`, more, sums, name)
	}
	for name, content := range usual {
		f.Add(manifest("", name), name, content, uint16(0))
	}
	f.Add(manifest(`"volumes":[{"name":"data","size":1}],"repository":"s3:bucket",`, passwordMember), passwordMember, []byte("password"), uint16(0))
	f.Add(manifest("", repositoryMember), repositoryMember, []byte("repository"), uint16(0))

	var zipped bytes.Buffer
	zipper := must(gzip.NewWriterLevel(&zipped, gzip.NoCompression))
	f.Fuzz(func(t *testing.T, manifest, name string, content []byte, cut uint16) {
		zipped.Reset()
		zipper.Reset(&zipped)
		archive := tar.NewWriter(zipper)
		add := func(name string, content []byte) {
			if archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(content))}) != nil {
				t.Skip("tar cannot hold that name")
			}
			must(archive.Write(content))
		}
		add(manifestMember, []byte(strings.ReplaceAll(manifest, "SUM", node.Sum(content))))
		members := maps.Clone(usual)
		members[name] = content
		for _, name := range slices.Sorted(maps.Keys(members)) {
			add(name, members[name])
		}
		check(errors.Join(archive.Close(), zipper.Close()))
		zipped.Truncate(max(zipped.Len()-int(cut), 0))

		b := &Backup{PKI: map[string][]byte{}}
		switch err := b.unpack(&zipped, streamed{}); {
		case err == nil && (cut > 0 || node.Sum(b.State) != b.SHA256[stateMember]):
			t.Error("a file that was cut short, or a state that is not the manifest's, was accepted")
		case err != nil && !errors.Is(err, ErrNotBackup) && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat):
			t.Errorf("the error names no cause: %v", err)
		}
	})
}
