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
	"github.com/hk/hk/provisioner/hetzner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
	"github.com/hk/hk/wireguard"
)

const bootTimeout = 10 * time.Minute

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
	needs := t.needs(t.n)
	if problems := facts.Preflight(needs); len(problems) > 0 {
		return errors.New("preflight failed: " + strings.Join(problems, "; "))
	}
	if warning := cgroupWarning(t.n); facts.HasOutdatedCgroups(needs) && !slices.Contains(t.warnings, warning) {
		t.tell(events.Warning, warning)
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
