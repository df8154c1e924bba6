package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/remote"
)

// ConnectCommand is what a cluster is locked for while this machine joins it.
var ConnectCommand = state.Define("connect", state.Traits{Scope: state.PeersOnly})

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
func Connect(ctx context.Context, env *cluster.Env, name string, way Way) (*state.State, error) {
	saved, shutOut, err := connectOnce(ctx, env, name, way)
	if shutOut && !env.OpenSSH && ctx.Err() == nil {
		opening := *env
		opening.OpenSSH = true
		saved, _, err = connectOnce(ctx, &opening, name, way)
	}
	return saved, err
}

func connectOnce(ctx context.Context, env *cluster.Env, name string, way Way) (_ *state.State, shutOut bool, err error) {
	c, err := env.Begin(name, ConnectCommand)
	if err != nil {
		return nil, false, err
	}
	defer c.Close()
	if way.Master.Address != "" {
		err = connectBy(ctx, c, name, way)
	} else {
		err = c.Load(ctx, name, way.File)
	}
	if err == nil {
		err = c.ObserveMasters(ctx)
	}
	if err == nil && len(c.Seen.Facts) == 0 {
		// The state here may be from before SSH was closed.
		_ = c.ObserveClouds(ctx)
		err = c.Silence("no master of " + name + " answers")
	}
	if err != nil {
		return nil, c.SSHClosed && len(c.Seen.Facts) == 0, err
	}
	// The state may have this machine, and the nodes not.
	if _, enrolled := c.OperatorPeer(); c.State().Spec.Access.Mode == spec.Mesh && (!enrolled || c.OpenedSSH() || halfEnrolled(ctx, c)) {
		err = Enrol(ctx, c)
	} else {
		err = c.Live.Keep(env.Store)
	}
	return c.State(), false, err
}

// connectBy takes the state from one master, whose key must be vouched for: all other pins come from it.
func connectBy(ctx context.Context, c *cluster.Cluster, name string, way Way) error {
	first := state.Node{Name: way.Master.Address, Host: &way.Master, Address: way.Master.Address, Stage: state.Planned}
	if way.HostKey != "" {
		first.HostKeys = []remote.Pin{{Type: "ssh-ed25519", Fingerprint: way.HostKey}}
	}
	c.Live = state.NewLive(&state.State{Spec: spec.Cluster{Name: name}, Nodes: []state.Node{first}})
	if err := c.LoadKeys(way.File); err != nil {
		return err
	}
	if err := c.Host(first).Connect(ctx); err != nil {
		return provisioner.Refusef("%w", err)
	}
	if slices.Contains(c.Unvouched, first.Name) {
		return provisioner.Refusef("%s shows the host key %s, which known_hosts does not have. Once you have checked it (on the master: ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub), pass it with --host-key",
			first.Name, c.State().Nodes[0].HostKeys[0].Fingerprint)
	}
	c.ObserveNodes(ctx, cluster.EveryNode)
	found, err := c.TakeNewerState(ctx)
	if err == nil && !found {
		return provisioner.Refusef("%w", c.Silence(first.Name+" has no state of a cluster, so it is not a master"))
	}
	if local, localErr := c.Store.Load(name); err == nil && localErr == nil {
		if local.ID != c.State().ID {
			return provisioner.Refusef("another cluster called %s is known here: forget that one first", name)
		} else if local.Serial >= c.State().Serial {
			return c.Live.Update(func(s *state.State) { *s = *local })
		}
	}
	return err
}

// halfEnrolled reports whether a cluster at rest has a node that lacks a peer or the state, as after an enrol that was cut short.
func halfEnrolled(ctx context.Context, c *cluster.Cluster) bool {
	s := c.State()
	if s.Operation != nil {
		return false
	}
	c.ObserveNodes(ctx, cluster.EveryNode)
	peerList := desired.PeerList(s)
	return !c.StateShared() || slices.ContainsFunc(s.Nodes, func(n state.Node) bool {
		facts := c.Facts(n.Name)
		return facts != nil && facts.Mesh != nil && facts.Mesh.Peers != peerList.Digest(n.MeshKey)
	})
}

// Enrol makes this machine a peer of every node that answers. The caller holds
// the cluster's lock. An unfinished operation stays as it is.
func Enrol(ctx context.Context, c *cluster.Cluster) error {
	if _, listed := c.OperatorName(c.State().Spec); !listed {
		return provisioner.Refusef("your key is not in the operators of %s, so this machine cannot join its mesh", c.Name())
	}
	c.ObserveNodes(ctx, cluster.EveryNode)
	ch, err := engine.PrepareEnrolment(c, ConnectCommand)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	return ch.Run(ctx, events.NewService())
}

// Remember saves a state that the masters had, if the store has an older one that nobody is changing.
func Remember(env *cluster.Env, s *state.State) error {
	name := s.Spec.Name
	current := func() bool {
		local, err := env.Store.Load(name)
		return err != nil || local.Serial >= s.Serial || local.ID != s.ID
	}
	if current() {
		return nil
	}
	unlock, err := env.Store.Lock(name, cluster.Holder(ConnectCommand, env.Daemon))
	if err != nil {
		return err
	}
	defer unlock()
	if current() {
		return nil
	}
	return state.NewLive(s).Keep(env.Store)
}
