package openstack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"

	"github.com/hk/hk/provisioner"
)

// groupSize is Nova's usual quota for the members of a server group.
const groupSize = 10

func repair(do func(context.Context) error, format string, args ...any) provisioner.CloudChange {
	return provisioner.CloudChange{Change: provisioner.Change{What: fmt.Sprintf(format, args...)}, Do: do}
}

// repairs returns what makes the shared resources as they should be. Addresses stay for the orders.
func (p *Provider) repairs(s survey, g ground, orders []provisioner.Order) (changes []provisioner.CloudChange) {
	wanted := p.wantedRules(g.addresses)
	setRules := func(ctx context.Context) error { _, err := p.setFirewall(ctx, p.name(), wanted); return err }
	firewall := s.firewall(p.name())
	// It comes first, since it is what shows that the project has the cluster.
	if firewall == nil {
		changes = append(changes, repair(setRules, "the security group does not exist"))
	} else if open, shut := missing(*firewall, wanted), surplus(*firewall, wanted); len(open)+len(shut) > 0 {
		var lines []string
		for _, o := range open {
			lines = append(lines, "open "+o.String())
		}
		for _, r := range shut {
			lines = append(lines, "close "+openingOf(r).String())
		}
		changes = append(changes, repair(setRules, "security group %s has other rules than the cluster's: %.400s", firewall.Name, strings.Join(lines, "; ")))
	}
	if !g.routed {
		changes = append(changes, repair(func(ctx context.Context) error { return p.makeNetwork(ctx, g) }, "the network %s does not exist, or has no router", g.addresses))
	}

	kept := map[string]bool{}
	for _, server := range s.servers {
		node, port := server.node(), s.port(server.node())
		if kept[node] = true; port == nil {
			continue
		}
		if firewall == nil || !slices.Contains(port.SecurityGroups, firewall.ID) {
			changes = append(changes, repair(func(ctx context.Context) error {
				group, err := p.setFirewall(ctx, p.name(), wanted)
				if err != nil {
					return err
				}
				return p.putBehind(ctx, node, group, true)
			}, "%s is not behind the security group", node))
		}
		if !p.config.Network.Direct && !s.outside(port.ID).IsValid() {
			changes = append(changes, repair(func(ctx context.Context) error { _, err := p.float(ctx, node, port.ID, ""); return err }, "%s has no floating IP", node))
		}
	}
	for _, order := range orders {
		kept[order.Node] = true
	}
	for _, order := range p.cluster.Balancers {
		kept[p.name(string(order.Purpose))] = true
	}
	for _, b := range s.balancers {
		kept[b.Name] = true
	}
	for _, name := range p.addressed(s) {
		// A list of servers can miss one, and its port then still names it.
		if port := s.port(name); !kept[name] && (port == nil || port.DeviceID == "") {
			changes = append(changes, repair(func(ctx context.Context) error { return p.release(ctx, name) }, "the addresses of %s have outlived it", name))
		}
	}
	return changes
}

// addressed names what has a port or a floating IP.
func (p *Provider) addressed(s survey) (names []string) {
	for _, port := range s.ports {
		names = append(names, port.Name)
	}
	for _, f := range s.floating {
		names = append(names, strings.TrimPrefix(f.Description, p.markFor("")))
	}
	slices.Sort(names)
	return where(slices.Compact(names), func(name string) bool { return name != "" })
}

func (p *Provider) surveyGround(ctx context.Context) (s survey, g ground, err error) {
	if s, err = p.survey(ctx); err == nil {
		g, err = p.ground(ctx, s)
	}
	return s, g, err
}

// Prepare implements provisioner.Provider.
func (p *Provider) Prepare(ctx context.Context, orders []provisioner.Order) error {
	s, g, err := p.surveyGround(ctx)
	if err != nil {
		return err
	}
	changes := p.repairs(s, g, orders)
	if err := provisioner.DoAll(ctx, changes); err != nil || len(orders) == 0 {
		return err
	}
	if len(changes) > 0 {
		if s, g, err = p.surveyGround(ctx); err != nil {
			return err
		}
	}
	firewall := s.firewall(p.name())
	if firewall == nil || !g.routed {
		return errors.New("the security group or the network is gone again")
	}
	ready := site{network: g.network, subnet: g.subnet, firewall: firewall.ID, key: p.keyName()}
	if ready.external, err = p.externalNetwork(ctx); err != nil {
		return err
	}
	if ready.groups, err = p.place(ctx, s, orders); err != nil {
		return err
	}
	_, err = ensure(ctx, p.api, "key pair "+ready.key, func() ([]string, error) {
		names, err := p.listKeys(ctx)
		return where(names, func(name string) bool { return name == ready.key }), err
	}, func() (*string, error) {
		return nil, keypairs.Create(ctx, p.nova, keypairs.CreateOpts{Name: ready.key, PublicKey: p.cluster.AuthorizedKey}).Err
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.site = ready
	return err
}

func (p *Provider) keyName() string {
	return p.name(fmt.Sprintf("%.4x", sha256.Sum256([]byte(p.cluster.AuthorizedKey))))
}

// place gives each order a place in one of its pool's server groups. Where the
// quota allows no more of them, a pool that only prefers to be spread does without.
func (p *Provider) place(ctx context.Context, s survey, orders []provisioner.Order) (map[string]string, error) {
	placements := map[string]string{}
	for _, order := range orders {
		policy := p.pools[order.Pool].policy()
		for number := 1; ; number++ {
			name := p.name(order.Pool, strconv.Itoa(number))
			named := func(g servergroups.ServerGroup) bool { return g.Name == name }
			if first(s.spreads, named) == nil {
				made, err := ensure(ctx, p.api, "server group "+name, func() ([]servergroups.ServerGroup, error) {
					found, err := p.listSpreads(ctx)
					return where(found, named), err
				}, func() (*servergroups.ServerGroup, error) {
					return servergroups.Create(ctx, p.nova, servergroups.CreateOpts{Name: name, Policy: policy}).Extract()
				})
				if overQuota(err) && policy == softSpread {
					break
				} else if err != nil {
					return nil, err
				}
				s.spreads = append(s.spreads, *made)
			}
			if g := first(s.spreads, named); len(g.Members) < groupSize && *cmp.Or(g.Policy, &policy) == policy {
				g.Members, placements[order.Node] = append(g.Members, order.Node), g.ID
				break
			}
		}
	}
	return placements, nil
}
