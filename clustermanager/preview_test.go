package clustermanager

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner/remote"
)

func (s *sim) previewOf(change *engine.Change, err error) engine.Preview {
	s.t.Helper()
	s.must(err)
	defer change.Close()
	return change.Preview(s.t.Context())
}

// planned returns the plan for a file, as it is after it has been saved and read.
func (s *sim) planned(file *spec.Cluster) (saved engine.Preview) {
	s.t.Helper()
	data, err := json.Marshal(s.previewOf(s.hk.Apply(s.t.Context(), shop, file, engine.Options{DryRun: true})))
	s.must(err)
	s.must(json.Unmarshal(data, &saved))
	return saved
}

func (s *sim) checkSays(text string, wanted ...string) {
	s.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			s.t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestAPlanSaysWhoGetsRootAndWhereBackupsGo(t *testing.T) {
	withCluster(t, sized(1, 0, 0), func(s *sim) {
		_, public, pin, err := remote.NewHostKey()
		s.must(err)
		file := edited(sized(1, 0, 0), withTimer)
		file.Operators = []spec.Operator{{Name: "me", SSHKeys: []string{s.state().AuthorizedKey}}, {Name: "ada", SSHKeys: []string{public}}}
		key := spec.Secret{FromFile: filepath.Join(s.t.TempDir(), "key")}
		s.must(os.WriteFile(key.FromFile, []byte("a-secret-key"), 0o600))
		file.Backups.S3 = spec.S3{Endpoint: "https://s3.example", Bucket: "vault", Prefix: "shop", AccessKey: key, SecretKey: key}
		s.checkSays(s.planned(file).Outline(), "root access for ada, with the SSH key "+pin.Fingerprint, `on the schedule "daily"`, "s3://vault/shop/ at https://s3.example")
	})
}

func TestADiffHasOnlyTheLinesThatChange(t *testing.T) {
	got := engine.Hunks("args:\n- name: a\n  value: x\n- name: z\n", "args:\n- name: a\n  value: x\n- name: event-ttl\n  value: 4h\n- name: z\n")
	if want := "@@ -1,4 +1,6 @@\n args:\n - name: a\n   value: x\n+- name: event-ttl\n+  value: 4h\n - name: z\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAPlanSaysWhenTheAPIWillBeDown(t *testing.T) {
	for _, c := range []struct {
		masters, etcd int
		rebooted      string
		down          bool
	}{{1, 0, "master-01", true}, {1, 0, "worker-01", false}, {3, 0, "master-01", false}, {2, 1, "master-01", false}, {2, 1, "etcd-01", true}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			withCluster(t, sized(c.masters, c.etcd, 1), func(s *sim) {
				says := func(p engine.Preview) bool { return strings.Contains(fmt.Sprint(p.Notes), "API will be down") }
				if p := s.previewOf(s.hk.Change(s.t.Context(), shop, ops.Roll(ops.Reboot, "name="+full(c.rebooted)), engine.Options{DryRun: true})); says(p) != c.down {
					s.t.Errorf("a reboot has the notes %q", p.Notes)
				}
				if p := s.planned(withFlag(sized(c.masters, c.etcd, 1), "event-ttl")); says(p) != (c.masters == 1) {
					s.t.Errorf("a new flag has the notes %q", p.Notes)
				}
			})
		})
	}
}

func TestASavedPlanHoldsOnlyWhileNothingHasChanged(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		checkout := func(script string, workers int) *spec.Cluster {
			path := filepath.Join(s.t.TempDir(), "hook.sh")
			s.must(os.WriteFile(path, []byte(script), 0o600))
			file := sized(1, 0, workers)
			file.Nodes.Hooks = []spec.Hook{{Name: "agent", Script: spec.Content{Secret: spec.Secret{FromFile: path}}}}
			return file
		}
		saved := s.planned(checkout("true", 2))
		s.must(s.planned(checkout("true", 2)).CheckAgainst(saved))

		refuses := func(file *spec.Cluster, wanted ...string) {
			s.t.Helper()
			err := s.planned(file).CheckAgainst(saved)
			if s.checkSays(fmt.Sprint(err), wanted...); !Refused(err) {
				s.t.Errorf("not refused: %v", err)
			}
		}
		refuses(checkout("true", 3), "no longer the saved one", "+shop-worker-03: order server: create server")
		refuses(nil, "-shop-worker-02: order server")
		refuses(checkout("rm -rf /srv", 2), "a file or variable that this refers to has changed")
		repairing := func(c *spec.Cluster) { c.Pools[1].AutoRepair = &spec.AutoRepair{} }
		refuses(edited(checkout("true", 2), repairing), "has changed since")
		s.must(applying(edited(sized(1, 0, 1), repairing))(s))
		refuses(checkout("true", 2), "has changed since")
	})
}

func TestAFullExportSaysWhatRunsAndChangesNothing(t *testing.T) {
	withCluster(t, sized(1, 0, 1), func(s *sim) {
		file, err := s.hk.Export(s.t.Context(), shop, true)
		s.must(err)
		text, err := file.YAML()
		s.must(err)
		s.checkSays(string(text), "type: cx23", "image: debian-13", "locations: [fsn1]", "mtu: 1420", "cni: mesh", "etcd: "+s.state().Versions.Etcd)
		if p := s.planned(&file); p.Changed {
			s.t.Errorf("it would change:\n%s", p.Outline())
		}
	})
}

func TestASavedPlanHoldsOnAMachineThatIsNewToTheMesh(t *testing.T) {
	closed := edited(sized(1, 0, 1), func(c *spec.Cluster) { c.Access.Mode = spec.Mesh })
	withCluster(t, closed, func(s *sim) {
		s.must(os.RemoveAll(filepath.Join(s.hk.Store.Home, "mesh")))
		s.hk.OpenSSH = true
		saved, now := s.planned(closed), s.previewOf(s.hk.Apply(s.t.Context(), shop, closed, engine.Options{}))
		if saved.Changed || !now.Changed {
			s.t.Errorf("want a new peer only in the real run, got %v and %v", saved.Changed, now.Changed)
		}
		s.must(now.CheckAgainst(saved))
	})
}
