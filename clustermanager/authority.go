package clustermanager

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
)

var errNoAuthority = errors.New("no master that answers has the cluster's CAs")

// readAuthority returns the cluster's root secrets, from a master that has them whole.
func (c *cluster) readAuthority(ctx context.Context) (*pki.Authority, error) {
	c.secrets.Lock()
	defer c.secrets.Unlock()
	s := c.state()
	if c.authority != nil && c.authority.Digest() == s.Authority {
		return c.authority, nil
	}
	problem := errNoAuthority
	for _, n := range s.Where(state.Node.IsMaster) {
		facts, folder := c.facts(n.Name), pki.Folder
		if facts == nil || s.Authority == "" || facts.Authority != s.Authority && facts.NextAuthority != s.Authority {
			continue
		} else if facts.Authority != s.Authority {
			folder = pki.NextFolder
		}
		authority := &pki.Authority{}
		var paths []string
		for _, file := range authority.Files() {
			paths = append(paths, folder+file.Name)
		}
		contents, err := c.machine(n).Read(ctx, paths)
		if err != nil {
			problem = fmt.Errorf("read the CAs from %s: %w", n.Name, err)
			continue
		}
		for i, file := range authority.Files() {
			*file.Content = contents[i]
		}
		if authority.Digest() == s.Authority {
			c.authority, c.api = authority, nil
			return authority, nil
		}
	}
	return nil, problem
}

// shareAuthority copies the root secrets to one master or, as a step of the
// cluster's, makes them and stores them on every master. Until the state has
// their digest, nothing has been issued from them.
func (t task) shareAuthority(ctx context.Context) error {
	if t.step.Node != "" {
		authority, err := t.readAuthority(ctx)
		if err != nil {
			return err
		}
		return putAuthority(ctx, t.here(), pki.Folder, authority)
	}

	if s := t.state(); s.Phase != state.Initialising || s.Authority != "" {
		return errors.New("the cluster has had CAs already, and hk will not make others")
	}
	for _, n := range t.state().Where(staysMaster) {
		if t.has(n.Name, node.Kubernetes) || t.has(n.Name, node.EtcdData) {
			return fmt.Errorf("%s already has certificates from CAs that the state does not know, and hk will not replace those", n.Name)
		}
	}
	authority, err := pki.New()
	if err != nil {
		return err
	}
	return t.adoptAuthority(ctx, pki.Folder, authority, func(*state.State) {})
}

func staysMaster(n state.Node) bool { return n.IsMaster() && !n.Leaving }

// adoptAuthority stores root secrets on every master, and only then makes them the cluster's.
func (t task) adoptAuthority(ctx context.Context, folder string, authority *pki.Authority, also func(*state.State)) error {
	puts, putCtx := errgroup.WithContext(ctx)
	for _, n := range t.state().Where(staysMaster) {
		puts.Go(func() error { return putAuthority(putCtx, t.on(n), folder, authority) })
	}
	if err := puts.Wait(); err != nil {
		return err
	}
	t.secrets.Lock()
	t.authority, t.api = authority, nil
	err := t.live.Update(func(s *state.State) { s.Authority = authority.Digest(); also(s) })
	t.secrets.Unlock()
	if err != nil {
		return err
	}
	return t.shareState(ctx)
}

func putAuthority(ctx context.Context, machine node.Node, folder string, authority *pki.Authority) error {
	var files []node.File
	for _, file := range authority.Files() {
		files = append(files, node.File{Path: folder + file.Name, Content: *file.Content})
	}
	return machine.PutSecrets(ctx, files)
}
