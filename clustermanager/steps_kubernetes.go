package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/scripts"
)

const (
	apiTimeout   = 2 * time.Minute
	readyTimeout = 5 * time.Minute
)

// shareAuthority copies the root secrets to one master or, as a step of the
// cluster's, makes them and stores them on every master. Until the state has
// their digest, nothing has been issued from them.
func (t task) shareAuthority(ctx context.Context) error {
	if t.step.Node != "" {
		authority, err := t.readAuthority(ctx)
		if err != nil {
			return err
		}
		return putAuthority(ctx, t.here(), authority)
	}

	if s := t.state(); s.Phase != state.Initialising || s.Authority != "" {
		return errors.New("the cluster has had CAs already, and hk will not make others")
	}
	masters := t.state().Where(func(n state.Node) bool { return n.IsMaster() && !n.Leaving })
	for _, n := range masters {
		if t.has(n.Name, node.Kubernetes) || t.has(n.Name, node.EtcdData) {
			return fmt.Errorf("%s already has certificates from CAs that the state does not know, and hk will not replace those", n.Name)
		}
	}
	authority, err := pki.New()
	if err != nil {
		return err
	}
	puts, putCtx := errgroup.WithContext(ctx)
	for _, n := range masters {
		puts.Go(func() error { return putAuthority(putCtx, t.on(n), authority) })
	}
	if err := puts.Wait(); err != nil {
		return err
	}
	t.secrets.Lock()
	t.authority = authority
	t.secrets.Unlock()
	if err := t.live.Update(func(s *state.State) { s.Authority = authority.Digest() }); err != nil {
		return err
	}
	return t.shareState(ctx)
}

func putAuthority(ctx context.Context, machine node.Node, authority *pki.Authority) error {
	var files []node.File
	for _, file := range authority.Files() {
		files = append(files, node.File{Path: file.Path, Content: *file.Content})
	}
	return machine.PutSecrets(ctx, files)
}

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
	if err := t.here().Do(ctx, script); err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.Stage = state.Joined })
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
		if err := t.here().Do(ctx, node.Script{Text: scripts.DNS, Vars: map[string]string{"server": t.wants().DNS().String()}}); err != nil {
			return err
		}
	}
	return t.updateNode(func(n *state.Node) { n.Stage = state.Ready })
}
