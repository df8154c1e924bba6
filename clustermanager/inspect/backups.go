package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
)

const backupSuffix = ".hkbackup"

var backupNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:+-]{0,199}$`)

// NamedBackup returns the path that a backup of that name has in hk's own store.
func NamedBackup(env *cluster.Env, clusterName, name string) (string, error) {
	if !backupNamePattern.MatchString(name) {
		return "", provisioner.Refusef("%q is no name for a backup: use letters, digits and _.:+-, and start with a letter or digit", name)
	}
	return env.OwnBackups(clusterName).Path(strings.TrimSuffix(name, backupSuffix) + backupSuffix), nil
}

// namedBackups returns those in hk's own store that have no time in their name.
func namedBackups(env *cluster.Env, clusterName string) []cluster.Backup {
	store := env.OwnBackups(clusterName)
	files, _ := os.ReadDir(store.Path(".")) // the store's List reports that
	var named []cluster.Backup
	for _, file := range files {
		_, timed := backup.TimeOf(clusterName, file.Name())
		if info, err := file.Info(); err == nil && !timed && !file.IsDir() && strings.HasSuffix(file.Name(), backupSuffix) {
			named = append(named, cluster.Backup{Entry: backup.Entry{Name: file.Name(), Time: info.ModTime().UTC(), Size: info.Size()}, Place: store.Path(file.Name())})
		}
	}
	return named
}

// ListBackups lists them, oldest first. It does without the cluster, and finds the bucket by the file if there is one.
func ListBackups(ctx context.Context, env *cluster.Env, name string, file *spec.Cluster) (cluster.Backups, error) {
	c, _ := env.Begin(name, "")
	defer c.Close()
	missing := c.Load(ctx, name, file)
	stores, problem := c.BackupStores(name, c.KnownSpec(file))
	problems := []error{problem}
	all := cluster.Backups{Backups: append([]cluster.Backup{}, namedBackups(env, name)...), Warnings: []string{}}
	for _, store := range stores {
		entries, err := store.List(ctx, name)
		problems = append(problems, err)
		for _, entry := range entries {
			all.Backups = append(all.Backups, cluster.Backup{Entry: entry, Place: store.Path(entry.Name)})
		}
	}
	if err := cmp.Or(errors.Join(problems...), missing); len(all.Backups) == 0 && err != nil {
		return all, err
	}
	for _, problem := range problems {
		if problem != nil {
			all.Warnings = append(all.Warnings, problem.Error())
		}
	}
	slices.SortStableFunc(all.Backups, func(a, b cluster.Backup) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// staleBackup warns when the schedule has missed two of its ticks.
func staleBackup(c *cluster.Cluster) []string {
	s := c.State()
	if s.Spec.Backups.Schedule == "" {
		return nil
	}
	last := lastBackup(c)
	if last.Before(s.Scheduled) {
		last = s.Scheduled
	}
	_, gap := s.Spec.Backups.Schedule.Gaps()
	if time.Since(last) > 2*gap {
		return []string{fmt.Sprintf("the scheduled backup is stale: none has succeeded since %s: run hk cluster exec %s -l role=master -- journalctl -n 20 -u hk-backup",
			last.UTC().Format(time.RFC3339), c.Name())}
	}
	return nil
}

func lastBackup(c *cluster.Cluster) (last time.Time) {
	for _, n := range c.State().Nodes {
		if facts := c.Facts(n.Name); facts != nil && facts.LastBackup.After(last) {
			last = facts.LastBackup
		}
	}
	return last
}
