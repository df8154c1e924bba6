package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

const (
	apiTimeout   = 2 * time.Minute
	readyTimeout = 5 * time.Minute
)

// withAPI repeats a use of the API until it works.
func (t task) withAPI(ctx context.Context, limit time.Duration, what string, use func(*kube.Client) error) error {
	api, err := t.API(ctx)
	if err != nil {
		return err
	}
	return t.await(ctx, limit, what, func() error { return use(api) })
}

// podless reports whether the cluster had no pod network when the plan was made.
func (t task) podless() bool {
	return t.State().Spec.Network.PodNetwork() != spec.MeshCNI && !t.Seen.RunsPods()
}

// awaitNode waits until the Node is Ready, by a report from the given boot if there is one.
func (t task) awaitNode(ctx context.Context, bootID string) error {
	return t.withAPI(ctx, readyTimeout, "the node to be Ready", func(api *kube.Client) error {
		object, err := api.Node(ctx, t.n.Name)
		switch {
		case err != nil:
			return err
		case bootID != "" && object.BootID() != bootID:
			return errors.New("its last report is from before the reboot")
		case t.State().Upgrade != nil && t.Whole && object.Version() != "v"+t.State().Versions.Kubernetes && object.NotReady() == nil:
			return fmt.Errorf("its kubelet still reports %s", object.Version())
		}
		return object.NotReady()
	})
}

// apiReady asks a master whether its API server is ready now.
func (t task) apiReady(ctx context.Context, n state.Node) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return n.IsMaster() && n.Member() && t.Facts(n.Name) != nil && t.Machine(n).Do(ctx, node.Script{Text: scripts.Healthy}) == nil
}

// workingMaster waits for one that stays, and whose API server is ready.
func (t task) workingMaster(ctx context.Context) (master state.Node, err error) {
	err = t.await(ctx, apiTimeout, "a master", func() error {
		for _, master = range t.State().Where(func(n state.Node) bool { return !n.Leaving }) {
			if t.apiReady(ctx, master) {
				return nil
			}
		}
		return errors.New("no API server is ready")
	})
	return master, err
}
