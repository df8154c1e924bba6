package openstack

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"

	"github.com/hk/hk/provisioner"
)

// Observe implements provisioner.Provider.
func (p *Provider) Observe(ctx context.Context, known []string) (inv provisioner.Inventory, err error) {
	s, err := p.survey(ctx)
	if err != nil {
		return inv, err
	}
	for _, id := range known {
		if slices.ContainsFunc(s.servers, func(s server) bool { return s.ID == id }) {
			continue
		}
		if found, err := p.ownServer(ctx, id); err != nil {
			return inv, err
		} else if found == nil {
			inv.Gone = append(inv.Gone, id)
		} else {
			s.servers = append(s.servers, *found)
		}
	}
	for _, server := range s.servers {
		inv.Machines = append(inv.Machines, p.machine(s, server))
	}
	slices.SortStableFunc(inv.Machines, func(a, b provisioner.Machine) int { return cmp.Compare(a.Node, b.Node) })
	for _, r := range p.shared(s) {
		inv.Shared = append(inv.Shared, r.Resource)
	}
	inv.Established = slices.ContainsFunc(s.servers, server.established)
	if firewall := s.firewall(p.name()); firewall != nil {
		inv.Closed = slices.ContainsFunc(p.cluster.TemporarySSH, func(r provisioner.Rule) bool { return len(missing(*firewall, []provisioner.Rule{r})) > 0 })
	}

	ground, err := p.ground(ctx, s)
	if errors.Is(err, provisioner.ErrRefused) {
		inv.Blocker, inv.Balancers = err, p.describeBalancers(s, ground)
		return inv, nil
	} else if err != nil {
		return inv, err
	}
	for _, c := range p.repairs(s, ground, nil) {
		inv.Drift = append(inv.Drift, c.What)
	}
	changes, err := p.balancerChanges(ctx, s, ground)
	for _, c := range changes {
		inv.Balancing = append(inv.Balancing, c.Change)
	}
	inv.HealthCheckDelay = 2 * checkEvery * time.Second
	if inv.Balancers = p.describeBalancers(s, ground); p.octavia == nil && len(p.cluster.Balancers) > 0 {
		inv.Blocker = errNoOctavia
	}
	return inv, err
}

func (p *Provider) machine(s survey, from server) provisioner.Machine {
	m := provisioner.Machine{
		ID: from.ID, Node: from.node(), Pool: from.Metadata[keyPool], Running: from.running(), Withdrawn: from.Metadata[keyWithdrawn] != "",
		Quote:   provisioner.Quote{Type: from.Flavor.Name, Location: from.Zone, Image: from.Metadata[keyImage], Arch: from.Metadata[keyArch]},
		HostKey: from.Metadata[keyHostKey], ProviderID: "openstack:///" + from.ID,
	}
	port := s.port(m.Node)
	if port == nil {
		return m
	}
	if sshRule := s.firewall(p.name("door")); sshRule != nil {
		m.Open = slices.Contains(port.SecurityGroups, sshRule.ID)
	}
	// One that has lost its floating IP has no address, rather than one that nobody outside reaches.
	if m.Address = s.outside(port.ID); p.config.Network.Direct {
		m.Address = inside(port)
	} else if m.Address.IsValid() {
		m.Private = netip.PrefixFrom(inside(port), 32)
	}
	return m
}

// Find implements provisioner.Provider.
func (p *Provider) Find(ctx context.Context) (ids []string, err error) {
	if err := p.logIn(ctx); err != nil {
		return nil, err
	}
	var tagged []server
	var firewalls []groups.SecGroup
	l := p.lookups(ctx)
	look(l, "servers", &tagged, func(ctx context.Context) ([]server, error) { return p.listServers(ctx) })
	look(l, "security groups", &firewalls, func(ctx context.Context) ([]groups.SecGroup, error) {
		return all(ctx, groups.List(p.neutron, groups.ListOpts{}), groups.ExtractGroups)
	})
	if err := l.Wait(); err != nil {
		return nil, err
	}
	for _, s := range tagged {
		ids = append(ids, s.Metadata[keyID])
	}
	for _, g := range firewalls {
		if id, marked := strings.CutPrefix(g.Description, p.markPrefix()); marked {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return where(slices.Compact(ids), func(id string) bool { return id != "" }), nil
}
