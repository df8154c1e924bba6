package clustermanager

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/remote"
)

// Way says how to find a cluster that the cloud's labels do not lead to.
type Way struct {
	File *spec.Cluster
	// Master is one of its masters, and HostKey the fingerprint of that one's ed25519 key, unless known_hosts has it.
	Master  spec.Host
	HostKey string
}

// Connect saves the masters' state here, unless the one that is here is as new.
// It puts this machine on the mesh of a cluster that can be reached only so,
// and has the cloud let SSH in for that moment.
func (m *Manager) Connect(ctx context.Context, name string, way Way) (Summary, error) {
	summary, shutOut, err := m.connectOnce(ctx, name, way)
	if shutOut && !m.OpenSSH && ctx.Err() == nil {
		opening := *m
		opening.OpenSSH = true
		summary, _, err = opening.connectOnce(ctx, name, way)
	}
	return summary, err
}

func (m *Manager) connectOnce(ctx context.Context, name string, way Way) (_ Summary, shutOut bool, err error) {
	c, err := m.begin(name, state.Connect)
	if err != nil {
		return Summary{}, false, err
	}
	defer c.close()
	if way.Master.Address != "" {
		err = c.connectBy(ctx, name, way)
	} else {
		err = c.load(ctx, name, way.File)
	}
	if err == nil {
		err = c.observeMasters(ctx)
	}
	if err == nil && len(c.seen.Facts) == 0 {
		// The state here may be from before SSH was closed.
		_ = c.observeClouds(ctx, false)
		err = c.silence("no master of " + name + " answers")
	}
	if err != nil {
		return Summary{}, c.closed && len(c.seen.Facts) == 0, err
	}
	// The state may have this machine, and the nodes not.
	if _, enrolled := c.guest(); c.state().Spec.Access.Mode == spec.Mesh && (!enrolled || len(c.doors) > 0 || c.halfEnrolled(ctx)) {
		err = c.enrol(ctx)
	} else {
		err = c.live.Keep(m.Store)
	}
	return summarise(c.state()), false, err
}

// connectBy takes the state from one master, whose key must be vouched for: all other pins come from it.
func (c *cluster) connectBy(ctx context.Context, name string, way Way) error {
	first := state.Node{Name: way.Master.Address, Host: &way.Master, Address: way.Master.Address, Stage: state.Planned}
	if way.HostKey != "" {
		first.HostKeys = []remote.Pin{{Type: "ssh-ed25519", Fingerprint: way.HostKey}}
	}
	c.live = state.NewLive(&state.State{Spec: spec.Cluster{Name: name}, Nodes: []state.Node{first}})
	if err := c.loadKeys(way.File); err != nil {
		return err
	}
	if err := c.host(first).Connect(ctx); err != nil {
		return refusef("%w", err)
	}
	if slices.Contains(c.unvouched, first.Name) {
		return refusef("%s shows the host key %s, which known_hosts does not have. Once you have checked it (on the master: ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub), pass it with --host-key",
			first.Name, c.state().Nodes[0].HostKeys[0].Fingerprint)
	}
	c.observeNodes(ctx, everyNode)
	found, err := c.takeNewerState(ctx)
	if err == nil && !found {
		return refusef("%w", c.silence(first.Name+" has no state of a cluster, so it is not a master"))
	}
	if local, localErr := c.Store.Load(name); err == nil && localErr == nil {
		if local.ID != c.state().ID {
			return refusef("another cluster called %s is known here: forget that one first", name)
		} else if local.Serial >= c.state().Serial {
			return c.live.Update(func(s *state.State) { *s = *local })
		}
	}
	return err
}

// Forget drops what this machine knows of a cluster, and nothing else. Backups stay.
func (m *Manager) Forget(name string, force bool) error {
	c, err := m.begin(name, state.Forget)
	if err != nil {
		return err
	}
	defer c.close()
	switch s, err := m.Store.Load(name); {
	case errors.Is(err, state.ErrNoCluster):
		return errors.Join(refusef("%s is not known here", name), m.unadoptable(name))
	case err == nil && s.Operation != nil && !force:
		return refusef("the %s of %s is not finished, and the masters may not know all of its servers: finish it first, or pass --force", s.Operation.Kind, name)
	}
	return m.dropLocal(name)
}

func (m *Manager) dropLocal(name string) error {
	return errors.Join(m.Store.Remove(name), os.RemoveAll(m.KubeconfigPath(name, "")))
}
