package clustermanager

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	clouds "github.com/hk/hk/provisioner/cloud/all/config"
)

// shop is the name of every simulated cluster.
const shop = "shop"

// full returns the name of a node such as master-01.
func full(name string) string {
	if name == "" {
		return ""
	}
	return shop + "-" + name
}

// sized returns the file of a cloud cluster.
func sized(masters, members, workers int) *spec.Cluster {
	c := &spec.Cluster{APIVersion: spec.APIVersion, Kind: spec.Kind, Name: shop, Kubernetes: spec.Kubernetes{Version: "1.34.3"}}
	for i, count := range []int{masters, members, workers} {
		if role := []spec.Role{spec.Master, spec.Etcd, spec.Worker}[i]; count > 0 {
			c.Pools = append(c.Pools, spec.Pool{Name: string(role), Roles: []spec.Role{role}, Count: count, CloudPool: clouds.DefaultPool()})
		}
	}
	return c
}

// edited returns the file after an edit.
func edited(c *spec.Cluster, edit func(*spec.Cluster)) *spec.Cluster {
	edit(c)
	return c
}

func withFlag(c *spec.Cluster, flag string) *spec.Cluster {
	c.Kubernetes.APIServer.Flags = map[string]string{flag: "2h"}
	return c
}

func creating(file *spec.Cluster) func(*sim) error {
	return func(s *sim) error { return s.run(s.hk.Create(s.t.Context(), *file, engine.Options{})) }
}

func applying(file *spec.Cluster) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Apply(s.t.Context(), shop, file, engine.Options{AllowDestroy: true}))
	}
}

func adding(role spec.Role) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.Add(role, "", 0), engine.Options{}))
	}
}

func scaling(pool string, count int) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.Scale(pool, count), engine.Options{}))
	}
}

func removing(name, replacement string) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.RemoveNode(full(name), full(replacement)), engine.Options{}))
	}
}

func replacing(name string) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.ReplaceNode(full(name)), engine.Options{}))
	}
}

func removingWorker(name string) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.RemoveWorker(full(name)), engine.Options{}))
	}
}

func addingHost(address string) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.AddHost(address), engine.Options{}))
	}
}

func removingHost(address string) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.RemoveHost(address), engine.Options{}))
	}
}

func installing(addon spec.Addon) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.InstallAddon(addon), engine.Options{}))
	}
}

func repairs(s *sim) error {
	return s.run(s.hk.Change(s.t.Context(), shop, ops.Reconcile(), engine.Options{}))
}

func upgrading(version string) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.Upgrade(version), engine.Options{}))
	}
}

func rolling(command state.Command) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.Roll(command, ""), engine.Options{}))
	}
}

func deleting(s *sim) error {
	s.doomed = true
	return s.run(s.hk.Delete(s.t.Context(), shop, engine.Options{}))
}

func poweredOff(name string) func(*sim) {
	return func(s *sim) { s.named(full(name)).Running = false }
}

func destroyed(name string) func(*sim) { return func(s *sim) { s.destroy(full(name)) } }

// killAfter runs a command, and leaves things as a SIGKILL just after that change would have.
func (s *sim) killAfter(change string, command func(*sim) error) {
	s.t.Helper()
	for _, m := range s.record(command) {
		if strings.HasSuffix(m.name, change) {
			s.world = m.world
			s.journal = append(s.journal, "back to "+m.name)
			s.must(m.restore(s.hk))
			return
		}
	}
	s.t.Fatalf("this never happened: %s", change)
}

// withCluster runs a test on a cluster that was just created.
func withCluster(t *testing.T, file *spec.Cluster, test func(*sim)) {
	t.Parallel()
	simulate(t, newHome(t), created(t, file), test)
}

// creations has the outcome of each file's create, which costs more than most tests.
var creations sync.Map

// created returns the moment after a create, or an empty world for no file.
func created(t *testing.T, file *spec.Cluster) (after moment) {
	if file == nil {
		return moment{}
	}
	key, _ := json.Marshal(file)
	if known, ok := creations.Load(string(key)); ok {
		return known.(moment)
	}
	simulate(t, newHome(t), moment{}, func(s *sim) {
		s.must(creating(file)(s))
		after = s.moment()
	})
	creations.Store(string(key), after)
	return after
}

// checkFails tests that a command begins, and then fails with the words.
func (s *sim) checkFails(command func(*sim) error, words string) {
	s.t.Helper()
	if err := command(s); err == nil || Refused(err) || !strings.Contains(err.Error(), words) {
		s.t.Errorf("got %v, want a failure with %q", err, words)
	}
}

func (s *sim) checkShape(want string) {
	s.t.Helper()
	if got := s.shape(); got != want {
		s.t.Errorf("the machines are %q, want %q", got, want)
	}
}

// checkRefused tests that a command is refused with the words, and changes nothing.
func (s *sim) checkRefused(command func(*sim) error, words string) {
	s.t.Helper()
	before, changes := s.moment(), len(s.journal)
	if err := command(s); !Refused(err) || !strings.Contains(err.Error(), words) {
		s.t.Errorf("got %v, want a refusal with %q", err, words)
	}
	if len(s.journal) > changes || string(s.moment().state) != string(before.state) {
		s.t.Errorf("a refused command changed the state, or the world: %v", s.journal[changes:])
	}
}
