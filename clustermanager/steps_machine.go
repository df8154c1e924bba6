package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/hetzner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
	"github.com/hk/hk/wireguard"
)

const bootTimeout = 10 * time.Minute

func (t task) prepareCloud(ctx context.Context) error {
	// The firewall may be about to close SSH, which these must not feel yet.
	var ajar []string
	for _, n := range t.state().Where(t.state().Ajar) {
		if n.Provider == t.step.Of && n.Server != nil && !t.seen.Gone[n.Name] && !t.seen.Open[n.Name] && (n.Stage != state.Ready || t.facts(n.Name) != nil) {
			ajar = append(ajar, n.Server.ID)
		}
	}
	cloud := t.clouds[t.step.Of]
	if err := cloud.Admit(ctx, ajar, true); err != nil {
		return err
	}
	if err := cloud.Prepare(ctx, t.orders(t.step.Of)); err != nil || t.state().Phase != state.Established || t.seen.Clouds[t.step.Of].Established {
		return err
	}
	return cloud.MarkEstablished(ctx) // it is new to the cluster, and may outlast the others
}

// leaveCloud removes what the machines of a cloud shared, after the last has gone. Its credentials are then no longer needed.
func (t task) leaveCloud(ctx context.Context) error {
	if !t.state().Spec.IsExternal() {
		if err := t.clouds[t.step.Of].Destroy(ctx); err != nil {
			return err
		}
	}
	return t.live.Update(func(s *state.State) {
		s.SetBalancers(t.step.Of, nil)
		s.Providers = slices.DeleteFunc(slices.Clone(s.Providers), func(name string) bool { return name == t.step.Of })
	})
}

func (t task) balance(ctx context.Context) error {
	balancers, err := t.clouds[t.step.Of].Balance(ctx)
	if err != nil {
		return err
	}
	return t.live.Update(func(s *state.State) { s.SetBalancers(t.step.Of, balancers) })
}

func (t task) route(ctx context.Context) error {
	return t.clouds[t.n.Provider].Route(ctx, t.n.Private.Addr())
}

// userData returns what a new server boots with, and the pin of the host key in it.
func (ch *Change) userData(n state.Node) (string, remote.Pin, error) {
	private, public, pin, err := remote.NewHostKey()
	if err != nil {
		return "", pin, err
	}
	own := ch.values.Content(ch.state().Spec.SettingsFor(n.Pool, n.ActualRoles()).CloudInit)
	data, err := component.UserData(private, public, own)
	return data, pin, err
}

func (t task) order(ctx context.Context) error {
	data, pin, err := t.userData(t.n)
	if err != nil {
		return err
	}
	private, public, next, err := remote.NewHostKey()
	if err != nil {
		return err
	}
	t.nextHostKeys.Store(t.n.Name, map[string]string{"private": private, "public": public})
	// The fingerprints go on the server as labels, so an order whose answer is
	// lost leaves a server that can still be verified.
	order := orderFor(t.state(), t.n)
	order.UserData, order.HostKey, order.NextHostKey = data, pin.Fingerprint, next.Fingerprint
	machine, err := t.clouds[t.n.Provider].Create(ctx, order, t.waiting)
	if err != nil {
		return err
	}
	err = t.updateNode(func(n *state.Node) {
		if n.Server != nil && n.Server.ID != machine.ID {
			n.Stage, n.HostKeys, n.OwnHostKey = state.Planned, nil, false
		}
		adoptOrdered(n, machine)
	})
	t.describe(*t.state().Node(t.n.Name))
	return err
}

func (t task) firstContact(ctx context.Context) error {
	booting, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	if err := t.host(t.n).Await(booting, t.waiting); err != nil {
		return err
	}
	if err := t.here().Do(ctx, node.Script{Text: scripts.Claim, Vars: map[string]string{"cluster": t.state().ID}}); err != nil {
		return err
	}
	facts, err := t.refresh(ctx, t.n)
	if err != nil || t.n.Stage != state.Planned {
		return err
	}
	if err := t.lowerMTU(facts); err != nil {
		return err
	}
	if problems := facts.Preflight(t.needs(t.n)); len(problems) > 0 {
		return errors.New("preflight failed: " + strings.Join(problems, "; "))
	}
	endpoint := t.n.Endpoint
	if t.n.Host != nil && !t.n.Host.BehindNAT {
		if endpoint, err = t.endpoint(ctx, facts); err != nil {
			return err
		}
	}
	return t.updateNode(func(n *state.Node) { n.Stage, n.Arch, n.Endpoint = state.Claimed, facts.Arch, endpoint })
}

// endpoint returns where other nodes send a host's WireGuard packets. A name is
// resolved now, so that the mesh comes up at boot without DNS.
func (t task) endpoint(ctx context.Context, facts *node.Facts) (netip.AddrPort, error) {
	name, _ := t.host(t.n).Resolved()
	name, port := cmp.Or(t.n.Host.Endpoint, name), uint64(wireguard.Port)
	if host, given, err := net.SplitHostPort(name); err == nil {
		name = host
		port, _ = strconv.ParseUint(given, 10, 16)
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", strings.Trim(name, "[]"))
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	// A name that only the bastion knows, or a forwarded port, says nothing of the host's own address.
	if addresses = slices.DeleteFunc(addresses, netip.Addr.IsLoopback); len(addresses) == 0 && t.n.Host.Endpoint == "" && facts.UplinkAddress.IsValid() {
		addresses = []netip.Addr{facts.UplinkAddress}
	}
	if len(addresses) == 0 {
		return netip.AddrPort{}, fmt.Errorf("hk cannot tell where other nodes reach it: set its endpoint to an address: %w", cmp.Or(err, errors.New(name+" is loopback")))
	}
	return netip.AddrPortFrom(addresses[max(slices.IndexFunc(addresses, netip.Addr.Is4), 0)], uint16(port)), nil
}

// replaceHostKey pins the next key before it is used, so that an interruption
// at any point leaves a server that can be verified. The key that was
// ordered for it lives only in the memory of that run: later, the node makes one.
func (t task) replaceHostKey(ctx context.Context) error {
	kept, _ := t.nextHostKeys.LoadAndDelete(t.n.Name)
	ordered, _ := kept.(map[string]string)
	public, err := t.here().Run(ctx, node.Script{Text: scripts.HostKey, Args: []string{"make"}, Vars: ordered})
	if err != nil {
		return err
	}
	pin, err := remote.PinOf(string(public))
	if err != nil {
		return err
	}
	if !slices.Contains(t.n.HostKeys, pin) {
		if err := t.updateNode(func(n *state.Node) { n.HostKeys = withPin(n.HostKeys, pin) }); err != nil {
			return err
		}
	}
	if err := t.here().Do(ctx, node.Script{Text: scripts.HostKey, Args: []string{"use"}}); err != nil {
		return err
	}
	machine := provisioner.Machine{ID: t.n.Server.ID, Node: t.n.Name, Pool: t.n.Pool}
	if err := t.clouds[t.n.Provider].PublishHostKey(ctx, machine, pin.Fingerprint); err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.HostKeys, n.OwnHostKey = []remote.Pin{pin}, true })
}

func (t task) chooseMTU(context.Context) error {
	return t.live.Update(func(s *state.State) { s.MTU = t.fittingMTU(s) })
}

// lowerMTU makes room for a server in a network with smaller packets, as another cloud's may be. The other nodes follow in the next round.
func (t task) lowerMTU(facts *node.Facts) error {
	if s := t.state(); t.n.Provider == "" || s.Spec.Network.MTU != 0 || s.MTU != 0 && s.MTU <= wireguard.MTU(facts.UplinkMTU) {
		return nil
	}
	return t.live.Update(func(s *state.State) {
		if s.MTU != 0 && t.fittingMTU(s) < s.MTU {
			s.MTU = t.fittingMTU(s)
			t.lowered.Store(true)
		}
	})
}

// fittingMTU returns the mesh's, for the nodes that have answered.
func (c *cluster) fittingMTU(s *state.State) int {
	// Jumbo frames on every first node would shut out any later one without.
	underlay := 1500
	if s.Spec.Hetzner.Network != nil {
		underlay = hetzner.NetworkMTU
	}
	for _, n := range s.Nodes {
		if facts := c.facts(n.Name); facts != nil && facts.UplinkMTU > 0 {
			underlay = min(underlay, facts.UplinkMTU)
		}
	}
	return wireguard.MTU(underlay)
}

func (t task) takeLease(ctx context.Context) error {
	if t.lease.taken() {
		return nil
	}
	if err := t.lease.take(ctx); err != nil {
		return err
	}
	return t.shareState(ctx)
}

// retire ends the votes of all leaving masters at once, and tells those that
// stay: a state that still counted a dead one could lack a majority.
func (t task) retire(ctx context.Context) error {
	voted := false
	err := t.live.Update(func(s *state.State) {
		for i, n := range s.Nodes {
			if n.Name == t.n.Name || t.n.IsMaster() && n.IsMaster() && n.Leaving {
				s.Nodes[i].Stage, voted = state.Retired, voted || n.IsMaster() && n.Member()
			}
		}
	})
	if err != nil || !voted {
		return err
	}
	return t.shareState(ctx)
}

func (t task) deleteMachine(ctx context.Context) error {
	switch {
	case t.n.Server != nil && !t.state().Spec.IsExternal():
		t.leaveJump(t.n)
		if err := t.clouds[t.n.Provider].Delete(ctx, t.n.Server.ID); err != nil {
			return err
		}
	case t.n.Host != nil && t.facts(t.n.Name) != nil:
		if err := clean(ctx, t.here(), t.state().ID); err != nil {
			return err
		}
	case t.n.Host != nil && !t.seen.Gone[t.n.Name]:
		t.tell(events.Warning, t.n.Name+" does not answer, so hk's files and keys are still on it. No node accepts it as a peer any more: reinstall it")
	}
	return t.live.Update(func(s *state.State) {
		s.Nodes = slices.DeleteFunc(s.Nodes, func(n state.Node) bool { return n.Name == t.n.Name })
		for i := range s.Nodes {
			if s.Nodes[i].Replaces == t.n.Name {
				s.Nodes[i].Replaces = ""
			}
		}
	})
}

// clean takes what hk put there off one of the user's hosts.
func clean(ctx context.Context, machine node.Node, clusterID string) error {
	return machine.Do(ctx, node.Script{Text: scripts.Clean, Job: "clean", Vars: map[string]string{"cluster": clusterID}})
}
