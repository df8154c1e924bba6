package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

var deleteCommand = state.Define("delete", state.Traits{Final: true})

// deletion is a cluster that is being looked at for its deletion.
type deletion struct {
	*cluster.Cluster
	warnings []string
}

// Delete plans the end of a cluster. With Force, it gives up hosts that do not
// answer and a cloud that holds nothing of the cluster, and does without a state.
func Delete(ctx context.Context, env *cluster.Env, name string, options engine.Options) (ch *engine.Change, err error) {
	c, err := env.Begin(name, options.LockFor(deleteCommand))
	if err != nil {
		return nil, err
	}
	d := &deletion{Cluster: c}
	if err = d.load(ctx, name, options.Force); err == nil && c.State().Spec.DeletionProtection {
		err = provisioner.Refusef("%s has deletionProtection: take that out of its file and apply the file first", name)
	}
	if err == nil {
		err = d.checkEmptyClouds(ctx)
	}
	if err == nil {
		ch, err = engine.PrepareTeardown(ctx, c, deleteCommand, options, d.warnings)
	}
	if err != nil {
		c.Close()
	}
	return ch, err
}

func (d *deletion) load(ctx context.Context, name string, force bool) error {
	// Servers must be deletable by someone who has lost the SSH key, or the state and every master.
	if err := d.Load(ctx, name, nil); err != nil && (d.Live == nil || d.State().Format == 0) {
		if err := d.goByLabels(err, force); err != nil {
			return err
		}
	}
	clouds := func() error {
		err := d.ObserveClouds(ctx)
		if _, empty := errors.AsType[cluster.WrongProject](err); empty && force {
			return nil
		} else if empty {
			return fmt.Errorf("%w. If you removed them yourself, --force forgets the cluster", err)
		}
		return err
	}
	if d.Dialer == nil {
		d.Seen.Facts, d.Seen.Silent = map[string]*node.Facts{}, map[string]error{}
		d.warnings = append(d.warnings, "no SSH key was found, so the masters were not asked whether someone else is changing or protecting the cluster")
		return clouds()
	}
	return d.ObserveSome(ctx, clouds, func(n state.Node) bool { return n.IsMaster() || n.Host != nil })
}

// goByLabels makes a state of what the clouds' labels show, after none could be loaded.
func (d *deletion) goByLabels(cause error, force bool) error {
	switch {
	case !errors.Is(cause, cluster.ErrNoCopy) || d.State().ID == "":
		return cause
	case !force:
		return fmt.Errorf("%w\nWith --force, hk deletes all that has the cluster's label in the cloud, without knowing whether the cluster has deletionProtection", cause)
	}
	d.warnings = append(d.warnings, "there is no state, so hosts of your own, DNS records with their _hk marks, and servers in a cloud that hk has no credentials for stay as they are")
	return d.Live.Update(func(s *state.State) { s.Format, s.Phase = state.Format, state.Established })
}

// checkEmptyClouds gives up those that hold nothing of the cluster, unless one of their servers shows that it is there.
func (d *deletion) checkEmptyClouds(ctx context.Context) error {
	for _, provider := range d.State().Providers {
		if _, found := d.Seen.Clouds[provider]; found {
			continue
		}
		there := func(n state.Node) bool { return n.Provider == provider && n.Server != nil }
		if d.Dialer != nil {
			d.ObserveNodes(ctx, there)
		}
		if alive := d.State().Where(func(n state.Node) bool { return there(n) && d.Facts(n.Name) != nil }); len(alive) > 0 && !d.State().Spec.IsExternal() {
			return provisioner.Refusef("%s still answers, and this %s project does not have its server: use the credentials of the cluster's project", alive[0].Name, provider)
		}
		d.warnings = append(d.warnings, "this "+provider+" project holds nothing of the cluster, so nothing is deleted there. If another one does, that stays billed")
	}
	return nil
}
