package atomicfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectOnly checks that path holds content, and that nothing lies beside it.
func expectOnly(t *testing.T, path string, content []byte) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if !bytes.Equal(got, content) || len(entries) != 1 {
		t.Errorf("got %.20q among %v, want only %.20q", got, entries, content)
	}
}

func TestWriteMakesAndReplaces(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"bare", filepath.Join("a", "b", "state.json")} {
		for _, content := range []string{"the first, longer", "second"} {
			must(t, Write(path, []byte(content), 0o600))
			expectOnly(t, path, []byte(content))
		}
	}
}

func TestWriteRefusesAFolder(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "kept")
	must(t, Write(path, []byte("old"), 0o600))
	for _, bad := range []string{dir, filepath.Join(path, "below")} {
		if Write(bad, []byte("new"), 0o600) == nil {
			t.Errorf("wrote %s", bad)
		}
	}
	expectOnly(t, path, []byte("old"))
}
