package steps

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

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
	"github.com/hk/hk/wireguard"
)

const bootTimeout = 10 * time.Minute

// Connect waits for a new machine, marks it as the cluster's, and runs preflight.
type Connect struct{}

// Plan describes the step.
func (a Connect) Plan(n state.Node) graph.Step {
	return graph.Step{Name: "connect", Action: a, Changes: graph.Create.Of("the machine at " + cmp.Or(n.Address, "its new address"))}
}

func (Connect) run(ctx context.Context, t task) error {
	booting, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	if err := t.Host(t.n).Await(booting, t.waiting); err != nil {
		return err
	}
	if err := t.here().Do(ctx, node.Script{Text: scripts.Claim, Vars: map[string]string{"cluster": t.State().ID}}); err != nil {
		return err
	}
	facts, err := t.Refresh(ctx, t.n)
	if err != nil || t.n.Stage != state.Planned {
		return err
	}
	if err := t.lowerMTU(facts); err != nil {
		return err
	}
	needs := desired.HostNeeds(t.State(), t.n, t.FinalMinor)
	if problems := facts.Preflight(needs); len(problems) > 0 {
		return errors.New("preflight failed: " + strings.Join(problems, "; "))
	}
	warnings := desired.HostWarnings(t.n, facts, needs)
	if facts.HasOutdatedCgroups(needs) {
		warnings = append(warnings, desired.CgroupWarning(t.n))
	}
	for _, warning := range warnings {
		if !slices.Contains(t.Warned, warning) {
			t.tell(events.Warning, warning)
		}
	}
	endpoint := t.n.Endpoint
	if t.n.Host != nil && !t.n.Host.BehindNAT {
		if endpoint, err = t.endpoint(ctx, facts); err != nil {
			return err
		}
	}
	return t.updateNode(func(n *state.Node) {
		n.Stage, n.Arch, n.Endpoint = state.Claimed, facts.Arch, endpoint
		if needs.IPv6 && n.Provider == "" && endpoint.IsValid() {
			n.IPv6 = facts.UplinkIPv6
		}
	})
}

// endpoint returns where other nodes send a host's WireGuard packets. A name is
// resolved now, so that the mesh comes up at boot without DNS.
func (t task) endpoint(ctx context.Context, facts *node.Facts) (netip.AddrPort, error) {
	name, _ := t.Host(t.n).Resolved()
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
