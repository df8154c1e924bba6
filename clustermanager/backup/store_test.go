package backup

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hk/hk/provisioner/component"
)

// bucket is enough of S3 for small uploads. It needs their size, as Google's storage does, and their MD5, as Object Lock does.
type bucket struct {
	mu      sync.Mutex
	objects map[string][]byte
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key, query, reply := strings.TrimPrefix(r.URL.Path, "/abc/"), r.URL.Query(), ""
	switch object, found := b.objects[key]; {
	case r.Method == http.MethodPut && r.ContentLength >= 0 && r.Header.Get("Content-MD5") != "":
		b.objects[key] = must(io.ReadAll(r.Body))
	case r.Method != http.MethodGet:
		w.WriteHeader(http.StatusBadRequest)
	case query.Has("list-type"):
		for key, object := range b.objects {
			reply += fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size></Contents>", key, len(object))
		}
		reply = "<ListBucketResult>" + reply + "</ListBucketResult>"
	case key == "hk/dropped":
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		w.Header().Set("Content-Length", "1000")
		reply = ageMagic
	case found:
		http.ServeContent(w, r, "", time.Now(), bytes.NewReader(object))
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = io.WriteString(w, reply)
}

func newS3(t *testing.T) Store {
	server := httptest.NewTLSServer(&bucket{objects: map[string][]byte{}})
	t.Cleanup(server.Close)
	return must(NewS3(component.S3{
		Endpoint: server.URL, Region: "test", Bucket: "abc", Prefix: "hk", AccessKey: "access", SecretKey: "secret",
		CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}))
}

func TestStores(t *testing.T) {
	const older, newer, cut = "shop-20260101T000000Z.hkbackup", "shop-20260102T030405Z.hkbackup", "shop-20260103T000000Z.hkbackup"
	folder, file := filepath.Join(t.TempDir(), "new"), newDraft().file()
	others := []string{"shop-2-20260101T000000Z.hkbackup", "shop-notes", older + ".old"}
	for kind, store := range map[string]Store{"folder": Folder(folder), "s3": newS3(t)} {
		t.Run(kind, func(t *testing.T) {
			ctx := t.Context()
			if entries := must(store.List(ctx, "shop")); len(entries) > 0 {
				t.Errorf("a new store has %v", entries)
			}
			for _, name := range append(others, newer, older) {
				check(store.Put(ctx, name, bytes.NewReader(file)))
			}
			err := store.Put(ctx, cut, io.MultiReader(bytes.NewReader(file[:99]), iotest.ErrReader(io.ErrUnexpectedEOF)))
			wantError(t, err, io.ErrUnexpectedEOF, store.Path(cut))
			_, err = store.Get(ctx, cut)
			wantError(t, err, fs.ErrNotExist, store.Path(cut))

			entries := must(store.List(ctx, "shop"))
			if len(entries) != 2 || entries[0].Name != older || entries[1] != (Entry{newer, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), int64(len(file))}) {
				t.Errorf("got %v", entries)
			}
			must(Open(ctx, store, newer, LoadKeys([]string{testKey}, nil)))
		})
	}
	if files := must(os.ReadDir(folder)); len(files) != len(others)+2 {
		t.Errorf("the folder has %v", files)
	}
}

func TestDroppedDownloadIsNotTheFilesFault(t *testing.T) {
	_, err := Open(t.Context(), newS3(t), "dropped", LoadKeys([]string{testKey}, nil))
	if !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrUnusable) {
		t.Errorf("got %v", err)
	}
}

func TestParseS3(t *testing.T) {
	for place, want := range map[string][3]string{
		"s3://abc": {"abc"}, "s3://abc/hk/": {"abc", "hk"}, "s3://abc/x": {"abc", "", "x"}, "s3://abc/a/b/x%20": {"abc", "a/b", "x%20"},
		"s3://": {}, "abc/x": {}, "s3://key:secret@abc/x": {},
	} {
		bucket, prefix, name, err := ParseS3(place)
		if got := [3]string{bucket, prefix, name}; got != want || (err != nil) != (want[0] == "") {
			t.Errorf("%s: got %q and %v", place, got, err)
		}
	}
}
