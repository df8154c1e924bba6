// Package ops has a file for each operation: its name and traits, its arguments, and its edit of the spec.
package ops

import (
	"cmp"
	"context"
	"errors"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

var applyCommand = state.Define("apply", state.Traits{Scope: state.WholeCluster, Reconciles: true, AdvancesRotation: true})

// Apply asks for whatever makes a cluster as its spec says, or as the file does if there is one.
func Apply(file *spec.Cluster) engine.Request {
	return engine.Request{Command: applyCommand, File: file, Repeats: true, Edit: func(d *engine.Draft) error {
		if file == nil {
			return nil
		}
		undoes := d.TakeFile(*file)
		return cmp.Or(d.Spec.CheckTypes(), undoes)
	}}
}

// ApplyOrPreview plans Apply. A dry run of a file whose cluster does not exist shows what Create would do.
func ApplyOrPreview(ctx context.Context, env *cluster.Env, name string, file *spec.Cluster, options engine.Options) (*engine.Change, error) {
	ch, err := engine.Plan(ctx, env, name, Apply(file), options)
	if errors.Is(err, state.ErrNoCluster) && file != nil && options.DryRun {
		return Create(ctx, env, *file, options)
	}
	return ch, err
}
