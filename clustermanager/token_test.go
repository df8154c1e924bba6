package clustermanager

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/remote"
)

func TestTheTokenReachesANodeOnlyForItsAddon(t *testing.T) {
	const canary = "a-canary-token"
	holds := func(text string) bool {
		return strings.Contains(text, canary) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(canary)))
	}
	withCluster(t, nil, func(s *sim) {
		s.hk.Token = func() (provisioner.Token, error) { return provisioner.Token{Secret: canary}, nil }
		s.intercept = func(m *machine, c remote.Command) error {
			if holds(fmt.Sprint(c.Script, c.Args, c.Vars)) {
				s.t.Errorf("%s gets the token in a command", m.Node)
			}
			return nil
		}
		onNodes := func() (paths []string) {
			for _, m := range s.machines {
				for path, f := range m.files {
					if holds(unzipped(f.content)) {
						paths = append(paths, path)
					}
				}
			}
			return paths
		}
		s.must(creating(edited(sized(1, 0, 1), withAddons))(s))
		if paths := onNodes(); len(paths) > 0 {
			s.t.Errorf("the token is in %v", paths)
		}
		s.must(installing(spec.Addon{Name: catalogue.Token})(s))
		if paths := onNodes(); len(paths) != 1 {
			s.t.Errorf("the token is in %v, want only the addon's chart", paths)
		}

		s.must(filepath.WalkDir(s.hk.Store.Home, func(path string, _ fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); holds(string(content)) {
				s.t.Errorf("the token is in %s", path)
			}
			return err
		}))
	})
}

// unzipped returns other text than gzip's as it is.
func unzipped(content string) string {
	reader, err := gzip.NewReader(strings.NewReader(content))
	if err != nil {
		return content
	}
	plain, _ := io.ReadAll(reader)
	return string(plain)
}
