package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/pki"
)

// bump is what a restore adds to etcd's revision: more than the cluster can
// have written since the backup, at 100,000 writes a second. All members must
// agree on it, so it is counted to the moment that the run began.
func (r *run) bump() int64 {
	return 1e9 + int64(max(r.began.Sub(r.source.Time), 0)/time.Second)*1e5
}

func (t task) unpack(ctx context.Context) error {
	snapshot := t.source.Snapshot(ctx)
	defer func() { _ = snapshot.Close() }()
	token := t.state().ID + "-" + t.began.Format("20060102T150405")
	return etcd.Cluster{Node: t.here()}.Prepare(ctx, snapshot, t.view().Restoration(token, t.bump()))
}

func (t task) swap(ctx context.Context) error {
	return etcd.Cluster{Node: t.here()}.Swap(ctx, t.state().Restore.Attempt, t.n.KeepsEtcd())
}

// restored settles the root secrets. The cluster's own win where a master still
// has them, so that a restore does not undo a rotation.
func (t task) restored(ctx context.Context) error {
	rotation := t.state().Rotation
	authority, err := t.readAuthority(ctx)
	if err == nil {
		authority, err = authority.AlsoReading(t.source.authority)
	} else if errors.Is(err, errNoAuthority) {
		authority, rotation, err = t.source.authority, t.source.state.Rotation, nil
		// A master gets the state of a stage first, and may be backed up before it has the keys.
		if rotation != nil && authority.Digest() != t.source.state.Authority {
			rotation = rotation.Before()
		}
		if authority.Digest() != t.state().Authority {
			t.tell(events.Warning, "keys were rotated after this backup, and only its older ones are left: rotate them again, issue new kubeconfigs and restart your pods")
		}
	}
	if err != nil {
		return err
	}
	for name, cloud := range t.clouds {
		if err := errors.Join(cloud.MarkEstablished(ctx), t.withdrawStrays(ctx, name)); err != nil {
			return err
		}
	}
	if len(t.state().Releases)+len(t.source.state.Releases) > 0 {
		t.tell(events.Warning, "the addons will be as the backup has them, until hk cluster apply "+t.name()+" brings them up to date")
	}
	return t.adoptAuthority(ctx, pki.NextFolder, authority, func(s *state.State) {
		s.Restore = &state.Restore{Backup: s.Restore.Backup, Attempt: s.Restore.Attempt, Swapped: true}
		s.Rotation, s.Published = rotation, t.source.state.Published
		if s.Upgrade != nil { // it has its backup
			s.Upgrade = &state.Upgrade{From: s.Upgrade.From, Begun: true}
		}
		for _, r := range t.source.state.Releases {
			s.Helm, s.Releases = cmp.Or(s.Helm, t.source.state.Helm), append(withoutRelease(s.Releases, r.Key()), r)
		}
		s.MarkForRenewal(everyNode)
		for i := range s.Nodes {
			n := &s.Nodes[i]
			if !n.KeepsEtcd() {
				n.Etcd = ""
			} else if n.Etcd = state.Voter; !n.HasKubelet() && !n.Member() {
				n.Stage = state.Joined
			}
		}
	})
}

// withdrawStrays keeps load balancers from a lost master that comes back, whose API server would seem to work.
func (t task) withdrawStrays(ctx context.Context, provider string) (err error) {
	for _, machine := range t.seen.Clouds[provider].Machines {
		if t.state().Node(machine.Node) == nil && len(t.state().Spec.Balancers()) > 0 {
			err = errors.Join(err, t.clouds[provider].Withdraw(ctx, machine.ID))
		}
	}
	return err
}

func (t task) revive(ctx context.Context) error {
	authority, err := t.readAuthority(ctx)
	if err != nil {
		return err
	}
	script, err := t.view().Revive(authority.Kubernetes)
	if err != nil {
		return err
	}
	if err := t.here().Do(ctx, script); err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.Stage = state.Joined })
}

// prune removes each Node of hk's whose machine is no longer in the cluster, even if another has its name.
// It also has the backup's long-lived tokens signed again, if their key has been rotated since.
func (t task) prune(ctx context.Context) error {
	authority, err := t.readAuthority(ctx)
	if err != nil {
		return err
	}
	if err := t.publishCA(ctx); err != nil {
		return err
	}
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error {
		objects, err := api.Nodes(ctx)
		for name, object := range objects {
			if n := t.state().Node(name); object.Ours() && (n == nil || !object.Fits(t.wants().Marks(*n))) {
				err = errors.Join(err, api.DeleteWithPods(ctx, name))
			}
		}
		return errors.Join(err, api.ReissueTokens(ctx, authority.Signed))
	})
}
