package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/events"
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
	if err := t.mark(ctx); err != nil || t.n.Stage == state.Ready || t.podless() {
		return err
	}
	return t.awaitNode(ctx, "")
}

// podless reports whether the cluster had no pod network when the plan was made.
func (t task) podless() bool {
	return t.state().Spec.Network.PodNetwork() != spec.MeshCNI && !t.seen.RunsPods()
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

// workingMaster waits for one that stays, and whose API server is ready.
func (t task) workingMaster(ctx context.Context) (master state.Node, err error) {
	err = t.await(ctx, apiTimeout, "a master", func() error {
		for _, master = range t.state().Where(func(n state.Node) bool { return !n.Leaving }) {
			if t.apiReady(ctx, master) {
				return nil
			}
		}
		return errors.New("no API server is ready")
	})
	return master, err
}

func (t task) addons(ctx context.Context) error {
	master, err := t.workingMaster(ctx)
	if err != nil {
		return err
	}
	wants := t.wants()
	script := wants.Node(master, nil).Addons()
	if t.podless() {
		script.Vars["podless"] = "yes"
	}
	if err := t.on(master).Do(ctx, script); err != nil {
		return err
	}
	return t.live.Update(func(s *state.State) { s.Published = node.Sum(wants.SharedSettings()) })
}

func (t task) verify(ctx context.Context) error {
	var err error
	switch {
	case !t.n.HasKubelet():
	case t.podless() && t.state().Spec.Network.CNI == spec.NoCNI:
		t.tell(events.Warning, t.n.Name+" will be Ready once you have installed a pod network")
	case t.podless():
		if err = t.awaitNode(ctx, ""); err != nil {
			return err
		}
		fallthrough
	default:
		err = t.here().Do(ctx, t.wants().DNSCheck(3*time.Minute))
	}
	if err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.Stage = state.Ready })
}
