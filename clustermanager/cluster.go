package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/provisioner/remote"
)

// cluster is one cluster that a command has opened, and the ways to reach it.
type cluster struct {
	*Manager
	live   *state.Live
	unlock func()
	keys   *remote.Keys
	dialer *remote.Dialer
	mesh   meshEnd
	clouds map[string]provisioner.Provider
	// closed is set if a cloud's firewall keeps SSH out, and doors shut what openDoors opened.
	closed bool
	doors  []func(context.Context) error

	// seen is the last observation. Steps keep its Facts up to date, under mu.
	seen  plan.Observation
	mu    sync.Mutex
	notes []string
	// jumped has the pairs of a hidden node and one that it was reached through.
	jumped sync.Map
	// unvouched has the hosts whose key was taken on first use.
	unvouched []string

	secrets   sync.Mutex
	authority *pki.Authority
	api       *kube.Client
	apiMade   time.Time
}

// access says how a command opens a cluster.
type access struct {
	// lockFor names a command that may change it.
	lockFor state.Command
	// file helps to find a cluster that has no local state.
	file *spec.Cluster
}

// open locks a cluster if asked to, and loads it.
func (m *Manager) open(ctx context.Context, name string, a access) (*cluster, error) {
	c, err := m.begin(name, a.lockFor)
	if err != nil {
		return nil, err
	}
	if err := c.load(ctx, name, a.file); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// load reads the state from the store, else from the masters, and finds the SSH
// key. It returns state.ErrNoCluster only if neither they nor the cloud know the name.
func (c *cluster) load(ctx context.Context, name string, file *spec.Cluster) error {
	s, err := c.Store.Load(name)
	switch {
	case err == nil:
		c.live = state.NewLive(s)
		if err := c.loadKeys(file); err != nil || !c.OpenSSH {
			return err
		}
		return c.openDoors(ctx, s.Providers)
	case errors.Is(err, state.ErrNoCluster):
		return c.connect(ctx, name, file)
	case !errors.Is(err, fs.ErrNotExist):
		return refusef("%w. Every master has a copy: move the file away, and hk fetches that", err)
	}
	if found := c.connect(ctx, name, file); !errors.Is(found, state.ErrNoCluster) {
		return found
	}
	return refusef("%w, and no cluster of that name can be found to take it from: move %s away if the cluster is gone", err, c.Store.Folder(name))
}

func (m *Manager) begin(name string, lockFor state.Command) (*cluster, error) {
	c := &cluster{Manager: m, unlock: func() {}}
	if lockFor == "" {
		return c, nil
	}
	return c, c.lock(name, lockFor)
}

func (c *cluster) lock(name string, command state.Command) error {
	unlock, err := c.Store.Lock(name, holder(command, c.Daemon))
	if err == nil {
		c.unlock = unlock
	}
	return provisioner.Refuse(err)
}

func (c *cluster) close() {
	if c.dialer != nil {
		_ = c.dialer.Close()
	}
	c.mesh.close()
	c.shutDoors()
	c.unlock()
}

func (c *cluster) state() *state.State { return c.live.Get() }
func (c *cluster) name() string        { return c.state().Spec.Name }

// ownKeyPath is where hk makes a key for an operator who has none.
func (m *Manager) ownKeyPath() string { return filepath.Join(m.Store.Home, "ssh", "id_ed25519") }

// findKeys finds the operator's key. The path in a cluster's state is only a
// hint, since it may be from another operator's machine.
func (c *cluster) findKeys(file *spec.Cluster) (*remote.Keys, error) {
	options := c.Keys
	if file != nil {
		options.Path = cmp.Or(options.Path, file.SSH.PrivateKey)
	}
	s := c.state()
	options.Want, options.Also = strings.Join(s.Keys(), "\n"), []string{c.ownKeyPath()}
	if s.Spec.SSH.PrivateKey != "" {
		options.Also = append(options.Also, s.Spec.SSH.PrivateKey)
	}
	keys, err := remote.LoadKeys(options)
	if errors.Is(err, remote.ErrNoKey) {
		options.Path = c.ownKeyPath()
		if own, ownErr := remote.LoadKeys(options); ownErr == nil {
			return own, nil
		}
	}
	return keys, err
}

func (c *cluster) loadKeys(file *spec.Cluster) error {
	keys, err := c.findKeys(file)
	if err != nil {
		return refusef("%w. Name the cluster's key with --ssh-private-key or HK_SSH_PRIVATE_KEY", err)
	}
	c.useKeys(keys)
	return nil
}

func (c *cluster) useKeys(keys *remote.Keys) {
	c.keys = keys
	c.dialer = remote.NewDialer(remote.Options{Keys: keys, Pins: pins{c}, Home: c.Keys.Home, Reach: c.reachNode})
}

// host is the part of a remote.Host that this package needs.
type host interface {
	node.Shell
	Connect(ctx context.Context) error
	Await(ctx context.Context, say func(string)) error
	Resolved() (host string, port int)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
	Shell(ctx context.Context, command string, in io.Reader, out, errOut io.Writer) (exitCode int, err error)
}

func (c *cluster) host(n state.Node) host { return c.hostOn(c.dialer, n) }

func (c *cluster) hostOn(dialer *remote.Dialer, n state.Node) host {
	target := remote.Target{Name: n.Name, Address: n.Address}
	if h := n.Host; h != nil {
		target.Own, target.User, target.Port, target.Bastion = true, h.User, h.Port, h.Bastion
	}
	if c.reach != nil {
		return c.reach(target, pins{c})
	}
	return dialer.Host(target)
}

// machine returns a node to work on, whose output nobody follows.
func (c *cluster) machine(n state.Node) node.Node { return node.Node{Shell: c.host(n)} }

// notef keeps something for the user to see.
func (c *cluster) notef(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

func (c *cluster) takeNotes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	notes := c.notes
	c.notes = nil
	slices.Sort(notes)
	return notes
}

// pins keeps host keys in the state: with the node, so that they belong to a
// machine and not to an address.
type pins struct{ c *cluster }

func (p pins) Pinned(name string) []remote.Pin {
	if n := p.c.state().Node(name); n != nil {
		return n.HostKeys
	}
	return p.c.state().Bastions[name]
}

func (p pins) Pin(name string, pin remote.Pin, known bool) error {
	if !known {
		p.c.mu.Lock()
		p.c.unvouched = append(p.c.unvouched, name)
		p.c.mu.Unlock()
		p.c.notef("%s is not in known_hosts, so its host key is trusted on first use: %s %s", name, pin.Type, pin.Fingerprint)
	}
	return p.c.live.Update(func(s *state.State) {
		if n := s.Node(name); n != nil {
			n.HostKeys = withPin(n.HostKeys, pin)
		} else {
			s.Bastions[name] = withPin(s.Bastions[name], pin)
		}
	})
}

func withPin(list []remote.Pin, pin remote.Pin) []remote.Pin {
	if slices.Contains(list, pin) {
		return list
	}
	return slices.Concat(list, []remote.Pin{pin})
}
