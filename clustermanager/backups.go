package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

// Backup is a stored backup.
type Backup struct {
	backup.Entry
	// Place is what restore takes for it.
	Place string `json:"place"`
}

// Backups is a list of them, and what kept it from being whole.
type Backups struct {
	Backups  []Backup `json:"backups"`
	Warnings []string `json:"warnings"`
}

// ownBackups is outside the cluster's folder, so that backups outlast delete and forget.
func (m *Manager) ownBackups(name string) backup.Folder {
	return backup.Folder(filepath.Join(m.Store.Home, "backups", name))
}

// locate returns the store of a path or an s3:// place, and the name there. That is empty for a folder.
func locate(place string, settings spec.Cluster) (backup.Store, string, error) {
	if !backup.IsS3(place) {
		if info, err := os.Stat(place); err == nil && info.IsDir() || os.IsPathSeparator(place[len(place)-1]) {
			return backup.Folder(place), "", nil
		}
		return backup.Folder(filepath.Dir(place)), filepath.Base(place), nil
	}
	bucket, prefix, name, err := backup.ParseS3(place)
	if err != nil {
		return nil, "", provisioner.Refuse(err)
	}
	settings.Backups.S3.Bucket, settings.Backups.S3.Prefix = bucket, prefix
	store, err := bucketOf(settings)
	return store, name, err
}

func bucketOf(settings spec.Cluster) (backup.Store, error) {
	if settings.Backups.S3.Endpoint == "" {
		return nil, refusef("hk takes the S3 endpoint and keys from backups.s3 in the cluster file, and there is none")
	}
	// Only these, so that a restore needs no other of the cluster's secrets to be at hand first.
	values, err := spec.Cluster{Backups: settings.Backups}.ReadAll()
	if err != nil {
		return nil, err
	}
	store, err := backup.NewS3(*plan.Bucket(settings.Backups, values))
	return store, provisioner.Refuse(err)
}

// CreateBackup makes a backup, and saves it at a path, at an s3:// place, or else in hk's own store.
func (m *Manager) CreateBackup(ctx context.Context, name, place string) (Backups, error) {
	c, err := m.open(ctx, name, access{})
	if err != nil {
		return Backups{}, err
	}
	defer c.close()
	store, file := backup.Store(m.ownBackups(name)), ""
	if err = c.observeMasters(ctx); err == nil && place != "" {
		store, file, err = locate(place, c.state().Spec)
	}
	if err != nil {
		return Backups{}, err
	}
	if file != "" {
		if existing, err := store.Get(ctx, file); err == nil {
			return Backups{}, errors.Join(refusef("%s exists already, and hk replaces no file with a backup", place), existing.Close())
		}
	}
	made, err := c.backUp(ctx, store, file)
	_, skipped, _ := plan.Recipients(c.state())
	return Backups{Backups: []Backup{made}, Warnings: append([]string{}, skipped...)}, err
}

// backUp has the first master that can make a backup, and moves that to the store.
func (c *cluster) backUp(ctx context.Context, store backup.Store, name string) (Backup, error) {
	s := c.state()
	if _, _, err := plan.Recipients(s); err != nil {
		return Backup{}, provisioner.Refuse(err)
	}
	wants := plan.NewWants(s, spec.Values{})
	if s.Upgrade != nil && !s.Upgrade.Begun {
		wants.Versions = s.Upgrade.From
	}
	behind := errors.New("it lacks the cluster's CAs")
	if s.Rotation != nil {
		behind = fmt.Errorf("it is in the middle of rotate %s: finish that with hk cluster apply %s", s.Rotation.Of, c.name())
	}
	problems := []error{fmt.Errorf("no master of %s could make a backup", c.name())}
	for _, n := range s.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() }) {
		if facts := c.facts(n.Name); facts == nil || facts.Authority != s.Authority {
			problems = append(problems, fmt.Errorf("  %s: %w", n.Name, cmp.Or(c.seen.Silent[n.Name], behind)))
			continue
		}
		out, err := c.machine(n).Run(ctx, wants.Backups.Script(wants.Node(n, nil)))
		if err != nil {
			problems = append(problems, fmt.Errorf("  %s: %w", n.Name, err))
			continue
		}
		made := strings.TrimSpace(string(out))
		content := c.machine(n).Open(ctx, made)
		name = cmp.Or(name, path.Base(made))
		err = store.Put(ctx, name, content)
		at, _ := backup.TimeOf(c.name(), path.Base(made))
		return Backup{backup.Entry{Name: name, Time: at, Size: content.Size}, store.Path(name)}, errors.Join(err, c.machine(n).Remove(ctx, made))
	}
	return Backup{}, errors.Join(problems...)
}

// stores returns where a cluster's backups are kept: here, and in its bucket or on its masters.
func (c *cluster) stores(name string, settings spec.Cluster) (stores []backup.Store, problem error) {
	stores = []backup.Store{c.ownBackups(name)}
	if settings.Backups.S3.Endpoint != "" {
		bucket, err := bucketOf(settings)
		if err != nil {
			return stores, err
		}
		return append(stores, bucket), nil
	}
	if c.live != nil && settings.Backups.Schedule != "" {
		for _, n := range c.state().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() }) {
			stores = append(stores, backup.OnMaster{Name: n.Name, Node: node.Node{Shell: c.host(n)}})
		}
	}
	return stores, nil
}

// settings returns the file if there is one, else what is known of the cluster.
func (c *cluster) settings(file *spec.Cluster) spec.Cluster {
	switch {
	case file != nil:
		return *file
	case c.live != nil:
		return c.state().Spec
	}
	return spec.Cluster{}
}

// Backups lists them, oldest first. It does without the cluster, and finds the bucket by the file if there is one.
func (m *Manager) Backups(ctx context.Context, name string, file *spec.Cluster) (Backups, error) {
	c, _ := m.begin(name, "")
	defer c.close()
	missing := c.load(ctx, name, file)
	stores, problem := c.stores(name, c.settings(file))
	problems := list(problem)
	all := Backups{Backups: append([]Backup{}, m.namedBackups(name)...), Warnings: []string{}}
	for _, store := range stores {
		entries, err := store.List(ctx, name)
		problems = append(problems, list(err)...)
		for _, entry := range entries {
			all.Backups = append(all.Backups, Backup{entry, store.Path(entry.Name)})
		}
	}
	if err := cmp.Or(errors.Join(problems...), missing); len(all.Backups) == 0 && err != nil {
		return all, err
	}
	for _, problem := range problems {
		all.Warnings = append(all.Warnings, problem.Error())
	}
	slices.SortStableFunc(all.Backups, func(a, b Backup) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// openBackup finds a backup, and reads it whole.
func (c *cluster) openBackup(ctx context.Context, cluster string, r Restoration) (*source, error) {
	settings := c.settings(r.File)
	store, name, err := locate(r.From, settings)
	if err != nil {
		return nil, err
	} else if name == "" {
		return nil, refusef("%s is a folder: name a backup in it", r.From)
	}
	stores := []backup.Store{store}
	if _, listed := backup.TimeOf(cluster, r.From[strings.LastIndex(r.From, ":")+1:]); listed {
		var others []backup.Store
		others, err = c.stores(cluster, settings)
		stores, name = append(stores, others...), name[strings.LastIndex(name, ":")+1:]
	} else if name == r.From {
		stores = append(stores, c.ownBackups(cluster))
	}

	paths := r.Identities
	if len(paths) == 0 {
		paths = c.Keys.Files(settings.SSH.PrivateKey, c.ownKeyPath())
	}
	keys := backup.LoadKeys(paths, c.Keys.Passphrase)
	for _, store := range stores {
		switch opened, failure := backup.Open(ctx, store, name, keys); {
		case failure == nil:
			return newSource(opened, name)
		case errors.Is(failure, backup.ErrUnusable):
			return nil, provisioner.Refuse(failure)
		case !errors.Is(failure, fs.ErrNotExist):
			err = errors.Join(err, failure)
		}
	}
	return nil, provisioner.Refuse(cmp.Or(err, fmt.Errorf("there is no backup %s: hk cluster backup list %s shows those that there are", r.From, cluster)))
}

// staleBackup warns when the schedule has missed two of its ticks.
func (c *cluster) staleBackup() []string {
	s := c.state()
	if s.Spec.Backups.Schedule == "" {
		return nil
	}
	last := c.lastBackup()
	if last.Before(s.Scheduled) {
		last = s.Scheduled
	}
	_, gap := s.Spec.Backups.Schedule.Gaps()
	if time.Since(last) > 2*gap {
		return []string{fmt.Sprintf("the scheduled backup is stale: none has succeeded since %s: run hk cluster exec %s -l role=master -- journalctl -n 20 -u hk-backup",
			last.UTC().Format(time.RFC3339), c.name())}
	}
	return nil
}

func (c *cluster) lastBackup() (last time.Time) {
	for _, n := range c.state().Nodes {
		if facts := c.facts(n.Name); facts != nil && facts.LastBackup.After(last) {
			last = facts.LastBackup
		}
	}
	return last
}
