package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/pki"
)

// Restoration says what to restore, and how.
type Restoration struct {
	// From is a path, an s3:// place, or a name that Backups lists.
	From string
	// Identities are more key files to open it with.
	Identities []string
	// File, if set, says where new machines go.
	File *spec.Cluster
	// QuorumLost goes on without the masters that do not answer.
	QuorumLost bool
}

// source is a backup that has been verified whole.
type source struct {
	*backup.Backup
	name      string
	state     *state.State
	authority *pki.Authority
}

// Restore plans the way back to a backup. Masters and etcd nodes that do not
// answer are replaced, and their servers are left as they are.
func (m *Manager) Restore(ctx context.Context, name string, r Restoration, options Options) (*Change, error) {
	c, err := m.begin(name, options.lockFor(state.RestoreBackup))
	if err != nil {
		return nil, err
	}
	from, err := c.loadWithBackup(ctx, name, r)
	if err != nil {
		c.close()
		return nil, err
	}
	ch, err := c.prepare(ctx, request{command: state.RestoreBackup, words: from.name, repeats: true, file: r.File, edit: func(w *wish) error {
		if r.File != nil {
			w.spec = m.withDefaults(*r.File)
			w.spec.SSH = w.now.Spec.SSH
			if err := checkEdits(w.now, w.spec); err != nil && !options.Overwrite {
				return err
			}
		}
		return w.restore(from, r.QuorumLost)
	}}, options)
	if err == nil {
		ch.source = from
	}
	return ch, err
}

// loadWithBackup verifies the backup. Its state is the last resort, after the local one and the masters'.
func (c *cluster) loadWithBackup(ctx context.Context, name string, r Restoration) (*source, error) {
	lost := c.load(ctx, name, r.File)
	if lost != nil && !errors.Is(lost, state.ErrNoCluster) && !errors.Is(lost, errNoCopy) {
		return nil, lost
	}
	from, err := c.openBackup(ctx, name, r)
	switch {
	case err != nil:
		return nil, errors.Join(err, c.unadoptable(name))
	case from.Cluster != name || c.live != nil && c.state().ID != "" && c.state().ID != from.ID:
		return nil, refusef("%s is a backup of another cluster: %s, with the id %s", r.From, from.Cluster, from.ID)
	case lost == nil:
		return from, nil
	case !r.QuorumLost:
		return nil, refusef("%w\nTo rebuild it from the backup alone, pass --quorum-lost", lost)
	}

	if c.dialer != nil {
		_ = c.dialer.Close()
	}
	c.live = state.NewLive(from.state)
	if errors.Is(lost, state.ErrNoCluster) { // the cloud has none of its servers
		err = c.live.Update(func(s *state.State) {
			s.Nodes = slices.DeleteFunc(s.Nodes, func(n state.Node) bool { return n.Provider != "" })
		})
	}
	return from, errors.Join(err, c.loadKeys(r.File))
}

func newSource(opened *backup.Backup, name string) (*source, error) {
	from := &source{Backup: opened, name: name, authority: &pki.Authority{}}
	for _, file := range from.authority.Files() {
		*file.Content = opened.PKI[file.Name]
	}
	var err error
	if from.state, err = state.Decode(opened.State); err != nil {
		return nil, refusef("the state in %s: %w", name, err)
	}
	return from, nil
}

// restore takes the lost nodes out of service, and has every member start from the backup.
func (w *wish) restore(from *source, quorumLost bool) error {
	if made, err := version.ParseSemantic(from.Kubernetes); err != nil || made.Minor() > w.now.Versions.Minor() {
		return refusef("%s was made with Kubernetes %s, whose data the cluster's %s may not understand", from.name, from.Kubernetes, w.now.Versions.Kubernetes)
	}
	lost := w.now.Where(func(n state.Node) bool {
		return w.seen.Gone[n.Name] || n.IsControl() && n.Stage != state.Planned && w.seen.Silent[n.Name] != nil
	})
	if under := w.now.Restore; under != nil && under.Swapped && under.Backup == from.name && len(lost) == 0 {
		return nil
	}
	if err := w.checkLost(lost, quorumLost); err != nil {
		return provisioner.Refuse(err)
	}

	restore := &state.Restore{Backup: from.name, Attempt: randomID(10)}
	if w.now.Restore != nil && !w.now.Restore.Swapped {
		restore.Attempt = w.now.Restore.Attempt
	}
	for _, n := range lost {
		w.abandoned = append(w.abandoned, n.Name)
	}
	w.mark = func(s *state.State) {
		s.Restore, s.Phase, s.Serial = restore, state.Established, max(s.Serial, int(time.Now().UnixMicro()))
		// They stay until their successors have names and addresses of their own.
		for _, name := range w.abandoned {
			n := s.Node(name)
			n.Leaving, n.Stage, n.Etcd = true, state.Retired, ""
		}
	}
	return nil
}

func (w *wish) checkLost(lost []state.Node, quorumLost bool) error {
	var silent []string
	for _, n := range lost {
		pool, _ := w.spec.Pool(n.Pool)
		if slices.ContainsFunc(pool.Hosts, func(h spec.Host) bool { return h.Name == n.Name }) {
			return fmt.Errorf("%s does not answer, and hk cannot order another: bring it back, or pass -f with a file that has a new host, under a new name, in its place: %w", n.Name, w.seen.Silent[n.Name])
		}
		if n.IsMaster() && n.Member() && !w.seen.Gone[n.Name] {
			silent = append(silent, n.Name)
		}
	}
	voters := len(w.now.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && !w.seen.Gone[n.Name] }))
	if len(silent) > 0 && voters-len(silent) < topology.Quorum(voters) && !quorumLost {
		return fmt.Errorf("no majority of the masters answers (silent: %s), and the fault may be on this side. If they are lost for good, pass --quorum-lost: they can never come back", strings.Join(silent, ", "))
	}
	return nil
}
