package node

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/provisioner/remote"
)

func TestApplyUploadsOnlyWhatDiffers(t *testing.T) {
	var ran remote.Command
	s := &shell{answer: func(c remote.Command) (string, error) { ran = c; return "", nil }}
	c, facts := sample(), sampleApplied()
	delete(facts.Files, "/a.key")
	equal(t, Node{Shell: s}.Apply(t.Context(), c, c.Compare(facts)), nil)
	equal(t, s.staged, []string{"k"})
	// A file that is left out of the list would be taken off the node.
	equal(t, ran.Args, []string{"file", "/a.conf", "644", "", "file", "/a.key", "600", "/staged", "file", "/bin/a", "link", "", "unit", "a.service"})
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
