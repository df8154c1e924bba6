//go:build linux

package cache

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestConcurrentGetsBuildOnce(t *testing.T) {
	store := Store{Root: t.TempDir(), Progress: io.Discard}
	var builds atomic.Int32
	recipe := Recipe{Name: "a", Build: func(context.Context, string) error { builds.Add(1); return nil }}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if dir, err := store.Get(t.Context(), recipe); err != nil || !exists(dir) {
				t.Errorf("Get = %q, %v", dir, err)
			}
		})
	}
	group.Wait()
	if builds.Load() != 1 {
		t.Errorf("built %d times", builds.Load())
	}
}

func TestChangedNeedChangesFolder(t *testing.T) {
	withNeed := func(input string) string {
		return Store{}.Dir(Recipe{Name: "a", Needs: []Recipe{{Name: "b", Inputs: []string{input}}}})
	}
	if first, again, changed := withNeed("1"), withNeed("1"), withNeed("2"); first != again || first == changed {
		t.Errorf("folders: %s, again %s, after a change %s", first, again, changed)
	}
}

func TestFailedBuildLeavesNothing(t *testing.T) {
	store := Store{Root: t.TempDir(), Progress: io.Discard}
	broken := errors.New("broken")
	recipe := Recipe{Name: "a", Build: func(_ context.Context, dir string) error {
		return errors.Join(os.WriteFile(filepath.Join(dir, "half"), nil, 0o644), broken)
	}}
	if _, err := store.Get(t.Context(), recipe); !errors.Is(err, broken) || exists(store.Dir(recipe)) {
		t.Fatalf("error %v, folder exists: %t", err, exists(store.Dir(recipe)))
	}
	recipe.Build = func(context.Context, string) error { return nil }
	if dir, err := store.Get(t.Context(), recipe); err != nil || exists(filepath.Join(dir, "half")) {
		t.Errorf("the next build failed or inherited files: %v", err)
	}
}
