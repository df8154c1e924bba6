package ops

import (
	"context"
	"errors"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/provisioner"
)

// CreateBackup makes a backup, and saves it at a path, at an s3:// place, or else in hk's own store.
func CreateBackup(ctx context.Context, env *cluster.Env, name, place string, volumes bool) (cluster.Backups, error) {
	c, err := env.Open(ctx, name, cluster.OpenOptions{})
	if err != nil {
		return cluster.Backups{}, err
	}
	defer c.Close()
	store, file := backup.Store(env.OwnBackups(name)), ""
	if err = c.ObserveMasters(ctx); err == nil && place != "" {
		store, file, err = cluster.LocateBackup(place, c.State().Spec)
	}
	if err != nil {
		return cluster.Backups{}, err
	}
	if file != "" {
		if existing, err := store.Get(ctx, file); err == nil {
			return cluster.Backups{}, errors.Join(provisioner.Refusef("%s exists already, and hk replaces no file with a backup", place), existing.Close())
		}
	}
	made, err := c.BackUp(ctx, store, file, volumes)
	_, skipped, _ := desired.Recipients(c.State())
	if made.Orphaned != "" {
		skipped = append(skipped, "the backup lacks the data of "+made.Orphaned+", since their nodes have left the cluster")
	}
	return cluster.Backups{Backups: []cluster.Backup{made}, Warnings: append([]string{}, skipped...)}, err
}
