package hetzner

import (
	"cmp"
	"context"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/provisioner"
)

// survey is what the project holds for the cluster.
type survey struct {
	servers   []*hcloud.Server
	firewalls []*hcloud.Firewall
	// temporarySSH is the firewall with the temporary SSH rule, if there is one.
	temporarySSH []*hcloud.Firewall
	groups       []*hcloud.PlacementGroup
	keys         []*hcloud.SSHKey
	// balancers are the cluster's, and kept those that an earlier one of its name left.
	balancers, kept []*hcloud.LoadBalancer
	// network is what servers join. It is nil if there is none.
	network *hcloud.Network
	// established is true if any of them says so.
	established bool

	// A project's firewalls and groups each fit on a page, so all are read.
	allFirewalls []*hcloud.Firewall
	allGroups    int
}

func (p *Provider) survey(ctx context.Context) (survey, error) {
	selector, err := p.selector()
	if err != nil {
		return survey{}, err
	}
	var s survey
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { s.servers, err = p.api.servers(ctx, selector); return err })
	g.Go(func() (err error) { s.keys, err = p.api.keys(ctx, selector); return err })
	g.Go(func() (err error) { s.allFirewalls, err = p.api.firewalls(ctx, ""); return err })
	g.Go(func() (err error) { s.groups, err = p.api.groups(ctx, ""); return err })
	g.Go(func() (err error) { s.kept, err = p.api.balancers(ctx); return err })
	if p.config.Network != nil {
		g.Go(func() (err error) { s.network, err = p.findNetwork(ctx); return err })
	}
	if err := g.Wait(); err != nil {
		return survey{}, err
	}
	s.balancers = own(p, &s, s.kept, func(r *hcloud.LoadBalancer) map[string]string { return r.Labels })
	s.kept = slices.DeleteFunc(s.kept, func(b *hcloud.LoadBalancer) bool {
		return b.Labels[labelID] != "" || b.Labels[labelKeep] == "" || b.Labels[labelCluster] != p.cluster.Name
	})
	s.allGroups = len(s.groups)
	s.servers = own(p, &s, s.servers, func(r *hcloud.Server) map[string]string { return r.Labels })
	s.keys = own(p, &s, s.keys, func(r *hcloud.SSHKey) map[string]string { return r.Labels })
	s.firewalls = own(p, &s, s.allFirewalls, func(r *hcloud.Firewall) map[string]string { return r.Labels })
	s.temporarySSH = slices.DeleteFunc(slices.Clone(s.firewalls), func(f *hcloud.Firewall) bool { return !isSSHRule(f) })
	s.firewalls = slices.DeleteFunc(s.firewalls, isSSHRule)
	s.groups = own(p, &s, s.groups, func(r *hcloud.PlacementGroup) map[string]string { return r.Labels })
	if s.established {
		p.established.Store(true)
	}

	seenServers := map[int64]*hcloud.Server{}
	for _, server := range s.servers {
		seenServers[server.ID] = server
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seenServers, p.network = seenServers, cmp.Or(s.network, p.network)
	return s, nil
}

// own keeps the cluster's resources, and notes in s if one says that it is established.
func own[T any](p *Provider, s *survey, resources []T, labels func(T) map[string]string) []T {
	var kept []T
	for _, r := range resources {
		if p.owns(labels(r)) {
			kept = append(kept, r)
			if _, marked := labels(r)[labelEstablished]; marked {
				s.established = true
			}
		}
	}
	return kept
}

// Observe implements provisioner.Provider. It takes six requests, plus one for
// a network, for each further 50 servers and for each known server that is missing.
func (p *Provider) Observe(ctx context.Context, known []string) (provisioner.Inventory, error) {
	s, err := p.survey(ctx)
	if err != nil {
		return provisioner.Inventory{}, err
	}
	var inv provisioner.Inventory
	if inv.Gone, err = p.askAfter(ctx, &s, known); err != nil {
		return provisioner.Inventory{}, err
	}
	firewall, err := p.inspectFirewall(s)
	if err != nil {
		return provisioner.Inventory{}, err
	}
	if len(s.servers) > 0 {
		prices, err := p.loadPrices(ctx, p.api)
		if err != nil {
			return provisioner.Inventory{}, err
		}
		for _, server := range s.servers {
			machine := p.machine(prices, server)
			machine.Open = len(s.temporarySSH) > 0 && isBehind(server, s.temporarySSH[0])
			inv.Machines = append(inv.Machines, machine)
		}
	}
	for _, r := range p.shared(s) {
		inv.Shared = append(inv.Shared, r.Resource)
	}
	inv.Drift, inv.Established = firewall.drift(), s.established
	if inv.Blocker = p.checkNetwork(s.network); s.network != nil {
		inv.NATGateway = natGateway(s.network)
	}
	if err := p.observeBalancers(ctx, s, &inv); err != nil {
		return provisioner.Inventory{}, err
	}
	inv.Closed = len(s.firewalls) > 0 && len(blocked(s.firewalls[0].Rules, p.cluster.TemporarySSH)) > 0
	return inv, nil
}

// askAfter adds to the survey the known servers that its list missed, as a list
// that shrinks between two pages does, and returns those that do not exist.
func (p *Provider) askAfter(ctx context.Context, s *survey, known []string) (gone []string, err error) {
	for _, text := range known {
		id, err := parseID(text)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(s.servers, func(server *hcloud.Server) bool { return server.ID == id }) {
			continue
		}
		server, err := p.api.server(ctx, id)
		switch {
		case err != nil:
			return nil, err
		case server == nil:
			gone = append(gone, text)
		case !p.owns(server.Labels):
			return nil, p.notOurs(server)
		default:
			s.servers = append(s.servers, server)
			p.enrol(server)
		}
	}
	return gone, nil
}

func (p *Provider) notOurs(s *hcloud.Server) error {
	return provisioner.Refusef("server %s (id %d) does not carry the label %s=%s, so hk will not touch it: if it belongs to cluster %s, put the label back",
		s.Name, s.ID, labelID, p.cluster.ID, p.cluster.Name)
}

// Find implements provisioner.Provider. It returns cluster ids, sorted, and
// needs none itself.
func (p *Provider) Find(ctx context.Context) ([]string, error) {
	selector := labelCluster + "=" + p.cluster.Name + "," + labelID
	servers, err := p.api.servers(ctx, selector)
	if err != nil {
		return nil, err
	}
	firewalls, err := p.api.firewalls(ctx, selector)
	if err != nil {
		return nil, err
	}
	groups, err := p.api.groups(ctx, selector)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, r := range servers {
		ids = append(ids, r.Labels[labelID])
	}
	for _, r := range firewalls {
		ids = append(ids, r.Labels[labelID])
	}
	for _, r := range groups {
		ids = append(ids, r.Labels[labelID])
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
