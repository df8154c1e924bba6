package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// stored returns a store that has the fixture's cluster, shop.
func stored(t *testing.T) (Store, *Live) {
	t.Helper()
	store, live := Store{Home: t.TempDir()}, NewLive(fixture(t))
	must(t, live.Keep(store))
	return store, live
}

func wantNames(t *testing.T, store Store, want string) {
	t.Helper()
	if names, err := store.Names(); err != nil || strings.Join(names, " ") != want {
		t.Errorf("the store lists %q (%v), want %q", names, err, want)
	}
}

// No cluster would let create order every server again.
func TestADamagedStateIsNeverNoCluster(t *testing.T) {
	whole := string(fixtureFile(t))
	for name, c := range map[string]struct{ content, want string }{
		"empty":         {"", "damaged"},
		"cut short":     {whole[:len(whole)/2], "damaged"},
		"zeroed":        {strings.Repeat("\x00", 64), "damaged"},
		"null":          {"null", "damaged"},
		"no id":         {strings.Replace(whole, `"id"`, `"di"`, 1), "damaged"},
		"unknown phase": {strings.Replace(whole, `"established"`, `"done"`, 1), "damaged"},
		"bad address":   {strings.Replace(whole, `"10.240.0.1"`, `"10.240.0"`, 1), "damaged"},
		"another's":     {strings.Replace(whole, `"shop"`, `"blog"`, 1), "that of the cluster blog"},
		"newer":         {fmt.Sprintf(`{"format": %d, "nodes": "of another shape"}`, Format+1), "get a newer hk"},
	} {
		t.Run(name, func(t *testing.T) {
			store, _ := stored(t)
			must(t, os.WriteFile(store.path("shop"), []byte(c.content), 0o600))
			_, err := store.Load("shop")
			if text := fmt.Sprint(err); errors.Is(err, ErrNoCluster) || !strings.Contains(text, c.want) || !strings.Contains(text, store.path("shop")) {
				t.Errorf("got %v, want the path and %q", err, c.want)
			}
			wantNames(t, store, "shop")
		})
	}
}

func TestAMissingStateIsNeverNoCluster(t *testing.T) {
	store, _ := stored(t)
	must(t, os.Mkdir(filepath.Join(store.Folder("shop"), "logs"), 0o700))
	must(t, os.Remove(store.path("shop")))
	if _, err := store.Load("shop"); err == nil || errors.Is(err, ErrNoCluster) {
		t.Errorf("got %v", err)
	}
	wantNames(t, store, "shop")
}

func TestNoTraceIsNoCluster(t *testing.T) {
	store, _ := stored(t)
	must(t, os.Mkdir(store.Folder("begun"), 0o700))
	must(t, os.WriteFile(filepath.Join(store.Folder("begun"), ".state.json.part"), nil, 0o600))
	must(t, store.Remove("shop"))
	must(t, store.Remove("shop"))
	for _, name := range []string{"shop", "begun", "never"} {
		if _, err := store.Load(name); !errors.Is(err, ErrNoCluster) {
			t.Errorf("%s: %v", name, err)
		}
	}
	wantNames(t, store, "")
}

func TestLockNamesItsHolder(t *testing.T) {
	store := Store{Home: t.TempDir()}
	for _, holder := range []string{"create, by ann", "delete, by bo"} {
		unlock, err := store.Lock("shop", holder)
		must(t, err)
		for range 2 {
			if _, err := store.Lock("shop", "a latecomer"); !strings.HasSuffix(fmt.Sprint(err), holder) {
				t.Errorf("got %v, want a refusal that names %q", err, holder)
			}
		}
		unlockOther, err := store.Lock("blog", holder)
		must(t, err)
		unlockOther()
		unlock()
	}
	wantNames(t, store, "")
}

func TestEveryUpdateIsOnDiskWhenItReturns(t *testing.T) {
	store, live := stored(t)
	var updates sync.WaitGroup
	for i := range 16 {
		updates.Go(func() {
			key := fmt.Sprint("file-", i)
			err := live.Update(func(s *State) { s.Checksums[key] = "sum" })
			if saved, loadErr := store.Load("shop"); err != nil || loadErr != nil || saved.Checksums[key] == "" {
				t.Errorf("%s was not saved: %v, %v", key, err, loadErr)
			}
		})
	}
	updates.Wait()
	info, err := os.Stat(store.path("shop"))
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("the file's mode is %s", info.Mode())
	}
}
