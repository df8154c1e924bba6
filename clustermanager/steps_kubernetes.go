package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

const (
	apiTimeout   = 2 * time.Minute
	readyTimeout = 5 * time.Minute
)

// establish forbids another init. The clouds come last, since their mark alone
// does not say which master works. A step of the cluster's does only that part.
func (t task) establish(ctx context.Context) error {
	if t.step.Node != "" {
		if err := t.live.Update(func(s *state.State) { s.Phase, s.Node(t.n.Name).Stage = state.Established, state.Joined }); err != nil {
			return err
		}
		if err := t.shareState(ctx); err != nil {
			return err
		}
	}
	for _, cloud := range t.clouds {
		if err := cloud.MarkEstablished(ctx); err != nil {
			return err
		}
	}
	return nil
}

// withAPI repeats a use of the API until it works.
func (t task) withAPI(ctx context.Context, limit time.Duration, what string, use func(*kube.Client) error) error {
	api, err := t.kube(ctx)
	if err != nil {
		return err
	}
	return t.await(ctx, limit, what, func() error { return use(api) })
}

func (t task) mark(ctx context.Context) error {
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.Mark(ctx, t.n.Name, t.wants().Marks(t.n)) })
}

func (t task) join(ctx context.Context) error {
	authority, err := t.readAuthority(ctx)
	if err != nil {
		return err
	}
	script, err := t.view().Join(authority.Kubernetes)
	if err != nil {
		return err
	}
	if err := t.mark(ctx); err != nil {
		return err
	}
	if t.state().Rotation != nil {
		if err := t.publishCA(ctx); err != nil {
			return err
		}
	}
	if err := t.here().Do(ctx, script); err != nil {
		return err
	}
	if err := t.updateNode(func(n *state.Node) { n.Stage = state.Joined }); err != nil || !t.n.IsMaster() {
		return err
	}
	// Until then the Node has room for nothing, and the kubelet would turn the control plane away for good.
	return t.withAPI(ctx, readyTimeout, "the kubelet's first report", func(api *kube.Client) error {
		object, err := api.Node(ctx, t.n.Name)
		if err == nil && object.Version() == "" {
			return object.NotReady()
		}
		return err
	})
}

func (t task) register(ctx context.Context) error {
	if err := t.mark(ctx); err != nil || t.n.Stage == state.Ready {
		return err
	}
	return t.awaitNode(ctx, "")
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
		case t.state().Upgrade != nil && t.whole() && object.Version() != "v"+t.state().Versions.Kubernetes && object.NotReady() == nil:
			return fmt.Errorf("its kubelet still reports %s", object.Version())
		}
		return object.NotReady()
	})
}

// apiReady asks a master whether its API server is ready now.
func (t task) apiReady(ctx context.Context, n state.Node) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return n.IsMaster() && n.Member() && t.facts(n.Name) != nil && t.machine(n).Do(ctx, node.Script{Text: scripts.Healthy}) == nil
}

func (t task) addons(ctx context.Context) error {
	var master state.Node
	if err := t.await(ctx, apiTimeout, "a master", func() error {
		for _, master = range t.state().Where(func(n state.Node) bool { return !n.Leaving }) {
			if t.apiReady(ctx, master) {
				return nil
			}
		}
		return errors.New("no API server is ready")
	}); err != nil {
		return err
	}
	wants := t.wants()
	if err := t.on(master).Do(ctx, wants.Node(master, nil).Addons()); err != nil {
		return err
	}
	return t.live.Update(func(s *state.State) { s.Published = node.Sum(wants.SharedSettings()) })
}

func (t task) verify(ctx context.Context) error {
	if t.n.HasKubelet() {
		if err := t.here().Do(ctx, t.wants().DNSCheck(3*time.Minute)); err != nil {
			return err
		}
	}
	return t.updateNode(func(n *state.Node) { n.Stage = state.Ready })
}
