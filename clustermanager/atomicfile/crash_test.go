//go:build unix

package atomicfile

import (
	"bytes"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// A process that is killed leaves what a reader would have seen at that moment.
func TestTheFileIsWholeAtEveryMoment(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.json")
	versions := [][]byte{bytes.Repeat([]byte("o"), 1<<19), bytes.Repeat([]byte("n"), 1<<20)}
	must(t, Write(path, versions[0], 0o600))
	var ended atomic.Bool
	go func() {
		defer ended.Store(true)
		for i := range 20 {
			if err := Write(path, versions[(i+1)%2], 0o600); err != nil {
				t.Error(err)
			}
		}
	}()
	for !ended.Load() {
		if got, err := os.ReadFile(path); !t.Failed() && !bytes.Equal(got, versions[0]) && !bytes.Equal(got, versions[1]) {
			t.Errorf("read %d bytes (%v), which are neither version", len(got), err)
		}
	}
}
