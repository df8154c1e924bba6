package node

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/provisioner/remote"
)

func TestApplySendsOnlyWhatDiffers(t *testing.T) {
	large := strings.Repeat("k", maxInline+1)
	for content, source := range map[string]string{"k": "=k", "": "=", "k\x00": "/staged", large: "/staged"} {
		var ran remote.Command
		s := &shell{answer: func(c remote.Command) (string, error) { ran = c; return "", nil }}
		c, facts := sample(), sampleApplied()
		c.Files[1].Content = []byte(content)
		delete(facts.Files, "/a.key")
		equal(t, Node{Shell: s}.Apply(t.Context(), c, c.Compare(facts)), nil)
		equal(t, slices.Equal(s.staged, []string{content}), source == "/staged")
		// A file that is left out of the list would be taken off the node.
		equal(t, ran.Args, []string{"file", "/a.conf", "644", "", "file", "/a.key", "600", source, "file", "/bin/a", "link", "", "unit", "a.service"})
	}
}

func TestHKUploadsOnlyWhatTheNodeCannotReach(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) }))
	defer mirror.Close()
	for code, want := range map[int][]string{unreachable: {"/example.com/a"}, 1: nil} {
		s := &shell{answer: func(c remote.Command) (string, error) {
			equal(t, c.Vars["sum"], "s1")
			if c.Vars["uploaded"] == "" {
				return "", &remote.ExitError{Code: code}
			}
			return "", nil
		}}
		err := Node{Shell: s}.Download(t.Context(), release.File{Name: "a", URL: "https://example.com/a"}, mirror.URL, "s1")
		equal(t, err == nil, want != nil)
		equal(t, s.staged, want)
	}
}
