package clustermanager

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
)

// Create plans a new cluster, or the rest of an unfinished one that was asked
// for in the same way. A spec without a name gets one.
func (m *Manager) Create(ctx context.Context, wanted spec.Cluster, options Options) (*Change, error) {
	wanted = m.withDefaults(wanted)
	asked, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	r := request{command: state.Create, words: node.Sum(asked)[:16], edit: func(*wish) error { return nil }}
	if wanted.Name == "" {
		wanted.Name = m.nameFor(r)
	}
	if err := cmp.Or(wanted.Validate(), wanted.CheckTypes(), provisioner.Refuse(wanted.Lopsided())); err != nil {
		return nil, err
	}
	c, err := m.begin(wanted.Name, options.lockFor(r.command))
	if err != nil {
		return nil, err
	}

	existing, err := m.Store.Load(wanted.Name)
	switch {
	case errors.Is(err, state.ErrNoCluster):
		err = c.found(ctx, wanted, options)
	case err != nil:
		err = refusef("%s exists already: %w", wanted.Name, err)
	case existing.Operation == nil || existing.Operation.Kind != state.Create:
		err = refusef("the cluster %s exists already: change it with hk cluster apply", wanted.Name)
	case existing.Operation.Request != r.words:
		err = refusef("%s was begun with other settings and is not finished: go on with hk cluster apply %[1]s, change it with hk cluster apply -f FILE, or delete it", wanted.Name)
	default:
		c.live = state.NewLive(existing)
		err = c.loadKeys(&wanted)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c.prepare(ctx, r, options)
}

// withDefaults fills in the operator's settings. Versions are left out, since
// they are resolved once and kept in the state.
func (m *Manager) withDefaults(c spec.Cluster) spec.Cluster {
	c = c.Clone()
	c.Mirrors.Files, c.Mirrors.Images = cmp.Or(c.Mirrors.Files, m.Defaults.Mirrors.Files), cmp.Or(c.Mirrors.Images, m.Defaults.Mirrors.Images)
	if len(m.Defaults.Kubelet) > 0 {
		c.Nodes.Kubelet = m.Defaults.Kubelet.Merge(c.Nodes.Kubelet)
	}
	return c
}

// nameFor returns the name of the unfinished cluster that this request began, else a new one.
func (m *Manager) nameFor(r request) string {
	names, _ := m.Store.Names() // a store that cannot be read fails at the lock
	for _, name := range names {
		if s, err := m.Store.Load(name); err == nil && s.Operation != nil && s.Operation.Kind == r.command && s.Operation.Request == r.words {
			return name
		}
	}
	return "hk-" + randomID(5)
}

func randomID(length int) string { return strings.ToLower(rand.Text()[:length]) }

// found makes the state of a cluster that does not exist yet.
func (c *cluster) found(ctx context.Context, wanted spec.Cluster, options Options) error {
	// Its servers may be long gone. If they are not, the cloud refuses their names.
	if old := c.unadoptable(wanted.Name); old != nil && c.Warn != nil {
		c.Warn(old.Error())
	}
	versions, err := c.newestVersions(wanted, options.UntestedVersion)
	if err := cmp.Or(err, versions.Check()); err != nil {
		return provisioner.Refuse(err)
	}
	s := &state.State{Format: state.Format, ID: randomID(20), Phase: state.Initialising, Spec: wanted, Versions: versions, Providers: providersOf(wanted, nil)}
	for _, provider := range s.Providers {
		if ids, err := c.find(ctx, provider, s); err != nil {
			return err
		} else if len(ids) > 0 && (!wanted.IsExternal() || !slices.Equal(ids, []string{provisioner.ExternalID(wanted.Name)})) {
			return refusef("a cluster called %s exists already in this %s project: reach it with hk cluster status %[1]s, or choose another name", wanted.Name, provider)
		}
	}

	c.live = state.NewLive(s)
	keys, err := c.findKeys(&wanted)
	// A new key is of no use for machines that hk does not order.
	if errors.Is(err, remote.ErrNoKey) && !hasHosts(wanted) && !wanted.IsExternal() {
		if options.DryRun {
			_, public, _, err := remote.NewHostKey() // any key will do for a price
			c.useKeys(nil)
			return cmp.Or(err, c.live.Update(func(s *state.State) { s.AuthorizedKey = public }))
		}
		if keys, err = remote.GenerateKey(c.ownKeyPath()); errors.Is(err, fs.ErrExist) {
			keys, err = remote.LoadKeys(remote.KeyOptions{Path: c.ownKeyPath()})
		}
	}
	if errors.Is(err, remote.ErrNoKey) {
		return refusef("%w, and hk makes none for machines that it does not order. Name the key that is to log in to them with ssh.privateKey in the cluster file or with --ssh-private-key, or make one with ssh-keygen -t ed25519", err)
	} else if err != nil {
		return provisioner.Refuse(err)
	}
	c.useKeys(keys)
	return c.live.Update(func(s *state.State) {
		s.AuthorizedKey = keys.AuthorizedKey()
		s.Spec.SSH.PrivateKey = cmp.Or(c.Keys.Path, wanted.SSH.PrivateKey)
	})
}

func hasHosts(c spec.Cluster) bool {
	for _, pool := range c.Pools {
		if len(pool.Hosts) > 0 {
			return true
		}
	}
	return false
}
