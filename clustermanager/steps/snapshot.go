package steps

import (
	"context"
	"errors"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/etcd"
)

// Snapshot makes a backup. It is the last step of an upgrade that changes nothing.
type Snapshot struct{}

// Plan describes the step. A backup needs someone to encrypt it to.
func (a Snapshot) Plan(hasRecipient bool) graph.Step {
	what := "a snapshot at " + etcd.SnapshotPath
	if hasRecipient {
		what = "a backup in hk's store"
	}
	return graph.Step{Name: "back up", Action: a, Changes: graph.Create.Of(what)}
}

func (Snapshot) run(ctx context.Context, t task) error {
	if err := t.await(ctx, etcdTimeout, "a backup", func() error {
		made, err := t.BackUp(ctx, t.OwnBackups(t.State().Spec.Name), "", false)
		if !errors.Is(err, backup.ErrNoRecipient) {
			t.output(made.Place)
			return err
		}
		m, err := t.membership(ctx)
		if err != nil {
			return err
		}
		return m.Snapshot(ctx)
	}); err != nil {
		return err
	}
	if err := t.Live.Update(func(s *state.State) { s.Upgrade = &state.Upgrade{From: s.Upgrade.From, Begun: true} }); err != nil {
		return err
	}
	return t.ShareState(ctx)
}
