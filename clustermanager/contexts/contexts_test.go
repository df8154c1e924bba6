package contexts

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hk/hk/provisioner"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLifeOfAStore(t *testing.T) {
	s := Open(filepath.Join(t.TempDir(), "new"))
	expect := func(name, wantToken, wantName string, want ...Entry) {
		t.Helper()
		token, context, err := s.Token(name)
		must(t, err)
		entries, err := s.List()
		must(t, err)
		if token != wantToken || context != wantName || entries == nil || !slices.Equal(entries, want) {
			t.Errorf("got %q of %q in %#v", token, context, entries)
		}
	}
	expect("", "", "")
	must(t, s.Add(" prod ", " one\r\n"))
	must(t, s.Add("my lab", "two"))
	expect("", "two", "my lab", Entry{"my lab", true}, Entry{"prod", false})
	must(t, s.Use("prod"))
	expect("", "one", "prod", Entry{"my lab", false}, Entry{"prod", true})
	must(t, s.Delete("prod"))
	expect("", "", "", Entry{"my lab", false})
	expect("my lab", "two", "my lab", Entry{"my lab", false})
	must(t, s.Delete("my lab"))
	expect("", "", "")

	info, err := os.Stat(s.path)
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file has mode %v", info.Mode())
	}
}

func TestBadInputIsRefused(t *testing.T) {
	s := Open(t.TempDir())
	must(t, s.Add("prod", "canary"))
	_, _, unknown := s.Token("other")
	for name, err := range map[string]error{
		"taken":            s.Add("prod", "canary2"),
		"no name":          s.Add(" ", "canary"),
		"unprintable":      s.Add("a\x1b[2J", "canary"),
		"a token for name": s.Add(strings.Repeat("canary", 11), "prod"),
		"no token":         s.Add("a", "\n"),
		"broken token":     s.Add("a", "canary\nrest"),
		"use":              s.Use("other"),
		"delete":           s.Delete("other"),
		"token":            unknown,
	} {
		if !errors.Is(err, provisioner.ErrRefused) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if token, _, err := s.Token(""); token != "canary" || err != nil {
		t.Errorf("afterwards: %q, %v", token, err)
	}
}

func TestUnreadableFileIsNeverEmpty(t *testing.T) {
	for content, want := range map[string]string{
		``:                                  "damaged",
		`null`:                              "damaged",
		`{"version":1}`:                     "damaged",
		`{"version":1,"contexts":{"a`:       "damaged",
		`{"version":1,"contexts":{"a":{}}}`: "damaged",
		`{"version":1,"active":"a","contexts":{}}`: "damaged",
		`{"contexts":[],"version":2}`:              "upgrade hk",
	} {
		s := Open(t.TempDir())
		must(t, os.WriteFile(s.path, []byte(content), 0o600))
		_, listErr := s.List()
		_, _, tokenErr := s.Token("")
		for _, err := range []error{listErr, tokenErr, s.Add("b", "token")} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), s.path) {
				t.Errorf("%s: %v", content, err)
			}
		}
		if after, _ := os.ReadFile(s.path); string(after) != content {
			t.Errorf("%s became %s", content, after)
		}
	}
}

func TestConcurrentAddsAllLand(t *testing.T) {
	home := t.TempDir()
	errs := make([]error, 8)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = Open(home).Add(strconv.Itoa(i), "token") })
	}
	wg.Wait()
	must(t, errors.Join(errs...))
	if entries, err := Open(home).List(); len(entries) != len(errs) {
		t.Errorf("got %v, %v", entries, err)
	}
}
