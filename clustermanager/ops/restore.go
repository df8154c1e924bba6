package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

var restoreCommand = state.Define("backup restore", state.Traits{Scope: state.WholeCluster, ReplacesData: true})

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
	// Volumes, if empty, is as an unfinished restore has it, and else all.
	Volumes state.VolumeChoice
	// Trust is a fingerprint that the user vouches for.
	Trust string
}

// Restore plans the way back to a backup. Masters and etcd nodes that do not
// answer are replaced, and their servers are left as they are.
func Restore(ctx context.Context, env *cluster.Env, name string, r Restoration, options engine.Options) (*engine.Change, error) {
	c, err := env.Begin(name, options.LockFor(restoreCommand))
	if err != nil {
		return nil, err
	}
	from, err := loadWithBackup(ctx, c, name, r)
	if err != nil {
		c.Close()
		return nil, err
	}
	// Only the first observation gives nodes up.
	c.ProbeTwice = true
	defer func() { c.ProbeTwice = false }()
	return engine.Prepare(ctx, c, engine.Request{Command: restoreCommand, Words: from.Name, Repeats: true, File: r.File, Source: from, Edit: func(d *engine.Draft) error {
		if r.File != nil {
			if err := d.TakeFile(*r.File); err != nil {
				return err
			}
		}
		return restoreFrom(d, from, r)
	}}, options)
}

// loadWithBackup verifies the backup. Its state is the last resort, after the local one and the masters'.
func loadWithBackup(ctx context.Context, c *cluster.Cluster, name string, r Restoration) (*steps.Source, error) {
	lost := c.Load(ctx, name, r.File)
	if lost != nil && !errors.Is(lost, state.ErrNoCluster) && !errors.Is(lost, cluster.ErrNoCopy) {
		return nil, lost
	}
	from, err := openBackup(ctx, c, name, r)
	switch {
	case err != nil:
		return nil, errors.Join(err, c.Unadoptable(name))
	case from.Cluster != name || c.Live != nil && c.State().ID != "" && c.State().ID != from.ID:
		return nil, provisioner.Refusef("%s is a backup of another cluster: %s, with the id %s", r.From, from.Cluster, from.ID)
	}
	var known *state.State
	if lost == nil {
		known = c.State()
	}
	warnings, err := authenticate(from, known, r.Trust)
	for _, warning := range warnings {
		c.Warn(warning)
	}
	switch {
	case err != nil:
		return nil, provisioner.Refuse(err)
	case lost == nil:
		return from, nil
	case !r.QuorumLost:
		return nil, provisioner.Refusef("%w\nTo rebuild it from the backup alone, pass --quorum-lost", lost)
	}

	if c.Dialer != nil {
		_ = c.Dialer.Close()
	}
	c.Live = state.NewLive(from.Saved)
	if errors.Is(lost, state.ErrNoCluster) {
		err = dropLostServers(ctx, c, r.File)
	}
	return from, errors.Join(err, c.LoadKeys(r.File))
}

// dropLostServers forgets the nodes in each cloud that has nothing of the cluster. The search by
// its name alone may have looked in another region, so a cloud that it goes on to use is asked again.
func dropLostServers(ctx context.Context, c *cluster.Cluster, file *spec.Cluster) error {
	saved := c.State()
	var holding []string
	for _, provider := range desired.ProvidersOf(*cmp.Or(file, &saved.Spec), nil) {
		if ids, err := c.FindIDs(ctx, provider, saved); err != nil {
			return err
		} else if slices.Contains(ids, saved.ID) {
			holding = append(holding, provider)
		}
	}
	return c.Live.Update(func(s *state.State) {
		s.Nodes = slices.DeleteFunc(s.Nodes, func(n state.Node) bool { return n.Provider != "" && !slices.Contains(holding, n.Provider) })
	})
}

// restoreFrom takes the lost nodes out of service, and has every member start from the backup.
func restoreFrom(d *engine.Draft, from *steps.Source, r Restoration) error {
	if made, err := version.ParseSemantic(from.Kubernetes); err != nil || made.Minor() > d.Before.Versions.Minor() {
		return provisioner.Refusef("%s was made with Kubernetes %s, whose data the cluster's %s may not understand", from.Name, from.Kubernetes, d.Before.Versions.Kubernetes)
	}
	lost := d.Before.Where(func(n state.Node) bool {
		dropped := n.Provider == "" && !listsHost(d.Spec, n)
		return d.Seen.Gone[n.Name] || (n.IsControl() || dropped) && n.Stage != state.Planned && d.Seen.Silent[n.Name] != nil
	})
	var under state.Restore
	if d.Before.Restore != nil && d.Before.Restore.Backup == from.Name {
		under = *d.Before.Restore
	}
	choice := cmp.Or(r.Volumes, under.Choice, state.AllVolumes)
	volumes, err := volumesOf(d, from, choice, lost)
	if err != nil {
		return provisioner.Refuse(err)
	}
	if under.Swapped && len(lost) == 0 {
		// What has been looked at is done, unless more is asked for now.
		if choice == under.Choice || under.Choice == state.AllVolumes {
			volumes = slices.DeleteFunc(volumes, func(name string) bool { return !slices.Contains(under.Volumes, name) })
		}
		under.Choice, under.Volumes = choice, volumes
		d.Mark = func(s *state.State) { s.Restore = &under }
		return nil
	}
	if err := checkLost(d, lost, r.QuorumLost); err != nil {
		return provisioner.Refuse(err)
	}

	restore := &state.Restore{Backup: from.Name, Attempt: cluster.RandomID(10), Choice: choice, Volumes: volumes}
	if d.Before.Restore != nil && !d.Before.Restore.Swapped {
		restore.Attempt = d.Before.Restore.Attempt
	}
	for _, n := range lost {
		d.Abandoned = append(d.Abandoned, n.Name)
	}
	d.Mark = func(s *state.State) {
		// While most masters have the state, another operator may still change the cluster, and must then not be outranked.
		if s.Restore, s.Phase = restore, state.Established; !mostMastersHaveTheState(d) {
			s.BeginEpoch()
		}
		// They stay until their successors have names and addresses of their own.
		for _, name := range d.Abandoned {
			n := s.Node(name)
			n.Leaving, n.Stage, n.Etcd = true, state.Retired, ""
		}
	}
	return nil
}

func mostMastersHaveTheState(d *engine.Draft) bool {
	masters := d.Before.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() })
	quorum := topology.Quorum(len(masters))
	return len(slices.DeleteFunc(masters, func(n state.Node) bool {
		return d.Seen.Facts[n.Name] == nil || d.Seen.Facts[n.Name].StateSerial == 0
	})) >= quorum
}

func listsHost(c spec.Cluster, n state.Node) bool {
	pool, _ := c.Pool(n.Pool)
	return slices.ContainsFunc(pool.Hosts, func(h spec.Host) bool { return h.Name == n.Name })
}

func checkLost(d *engine.Draft, lost []state.Node, quorumLost bool) error {
	var silent []string
	for _, n := range lost {
		if listsHost(d.Spec, n) {
			return fmt.Errorf("%s does not answer, and hk cannot order another: bring it back, or pass -f with a file that has a new host, under a new name, in its place: %w", n.Name, d.Seen.Silent[n.Name])
		}
		if n.IsMaster() && n.Member() && !d.Seen.Gone[n.Name] {
			if object, registered := d.Seen.Nodes[n.Name]; registered && object.NotReady() == nil && !d.Seen.Off[n.Name] && !quorumLost {
				return fmt.Errorf("%s does not answer hk, but Kubernetes has it as Ready: bring it back, or wait a minute if it has just died, or pass --quorum-lost to give it up for good: %w", n.Name, d.Seen.Silent[n.Name])
			}
			silent = append(silent, n.Name)
		}
	}
	voters := len(d.Before.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && !d.Seen.Gone[n.Name] }))
	if len(silent) > 0 && voters-len(silent) < topology.Quorum(voters) && !quorumLost {
		return fmt.Errorf("no majority of the masters answers (silent: %s), and the fault may be on this side. If they are lost for good, pass --quorum-lost: they can never come back", strings.Join(silent, ", "))
	}
	return nil
}

// openBackup finds a backup, and reads it whole.
func openBackup(ctx context.Context, c *cluster.Cluster, clusterName string, r Restoration) (*steps.Source, error) {
	settings := c.KnownSpec(r.File)
	store, name, err := cluster.LocateBackup(r.From, settings)
	if err != nil {
		return nil, err
	} else if name == "" {
		return nil, provisioner.Refusef("%s is a folder: name a backup in it", r.From)
	}
	stores := []backup.Store{store}
	if _, listed := backup.TimeOf(clusterName, r.From[strings.LastIndex(r.From, ":")+1:]); listed {
		var others []backup.Store
		others, err = c.BackupStores(clusterName, settings)
		stores, name = append(stores, others...), name[strings.LastIndex(name, ":")+1:]
	} else if name == r.From {
		stores = append(stores, c.OwnBackups(clusterName))
	}

	paths := r.Identities
	if len(paths) == 0 {
		paths = c.Keys.Files(settings.SSH.PrivateKey, c.OwnKeyPath())
	}
	keys := backup.LoadKeys(paths, c.Keys.Passphrase)
	for _, store := range stores {
		switch opened, failure := backup.Open(ctx, store, name, keys); {
		case failure == nil:
			return steps.NewSource(opened, name)
		case errors.Is(failure, backup.ErrUnusable):
			return nil, provisioner.Refuse(failure)
		case !errors.Is(failure, fs.ErrNotExist):
			err = errors.Join(err, failure)
		}
	}
	return nil, provisioner.Refuse(cmp.Or(err, fmt.Errorf("there is no backup %s: hk cluster backup list %s shows those that there are", r.From, clusterName)))
}
