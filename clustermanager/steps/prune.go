package steps

import (
	"context"
	"errors"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
)

// Prune removes each Node of hk's whose machine is no longer in the cluster, even if another has its name.
// It also has the backup's long-lived tokens signed again, if their key has been rotated since.
type Prune struct{}

// Plan describes the step.
func (a Prune) Plan() graph.Step {
	return graph.Step{Name: "forget lost nodes", Action: a, Changes: graph.Update.Of("remove the Nodes that only the backup has")}
}

func (Prune) run(ctx context.Context, t task) error {
	authority, err := t.ReadAuthority(ctx)
	if err != nil {
		return err
	}
	if err := t.publishCA(ctx); err != nil {
		return err
	}
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error {
		objects, err := api.Nodes(ctx)
		for name, object := range objects {
			if n := t.State().Node(name); object.Ours() && (n == nil || n.Spare || !object.Fits(t.desired().Marks(*n))) {
				err = errors.Join(err, api.DeleteWithPods(ctx, name))
			}
		}
		return errors.Join(err, api.ReissueTokens(ctx, authority.Signed))
	})
}
