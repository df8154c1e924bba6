//go:build linux || darwin

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestModes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	must(t, Write(path, nil, 0o600))
	must(t, Write(path, nil, 0o640))
	for name, want := range map[string]fs.FileMode{path: 0o640, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", name, info.Mode(), want)
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("dotfiles/kube", 0o700))
	must(t, os.Symlink("dotfiles/kube", "kube"))
	must(t, os.Symlink("../real/config", "kube/config"))
	must(t, os.Symlink("kube/config", "link"))
	// The first write finds the link dangling.
	for _, content := range []string{"one", "two"} {
		must(t, Write("link", []byte(content), 0o600))
		expectOnly(t, "dotfiles/real/config", []byte(content))
	}
}

func TestLoopsAndPipesAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("loop", "loop"))
	must(t, syscall.Mkfifo("pipe", 0o600))
	for _, path := range []string{"loop", "pipe"} {
		if Write(path, nil, 0o600) == nil {
			t.Errorf("replaced the %s", path)
		}
	}
}

// A limit on file size stands in for a full disk. It binds the whole process,
// and so is set in a child.
func TestFullDiskKeepsTheOldFile(t *testing.T) {
	const variable = "ATOMICFILE_TEST_PATH"
	if path := os.Getenv(variable); path != "" {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
		if err := Write(path, make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.EFBIG) {
			t.Fatalf("Write() = %v", err)
		}
		return
	}
	path := filepath.Join(t.TempDir(), "state.json")
	must(t, Write(path, []byte("old"), 0o600))
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+path)
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	expectOnly(t, path, []byte("old"))
}
