package steps

import (
	"context"
	"errors"

	"github.com/hk/hk/clustermanager/backup"
	"github.com/hk/hk/clustermanager/state"
)

// Snapshot makes a backup. It is the last step of an upgrade that changes nothing.
type Snapshot struct{}

func (Snapshot) run(ctx context.Context, t task) error {
	if err := t.await(ctx, etcdTimeout, "a backup", func() error {
		made, err := t.BackUp(ctx, t.OwnBackups(t.Name()), "")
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
