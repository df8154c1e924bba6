package openstack

import (
	"context"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/hk/hk/provisioner"
)

// follow brings the load balancers' members up to date after a server came or went, since Octavia
// has no selector to do that. Callers that wait together are served by one look.
func (p *Provider) follow(ctx context.Context, moved server) error {
	if !slices.ContainsFunc(p.cluster.Balancers, moved.behind) {
		return nil
	}
	move := p.moves.Add(1)
	p.balancing.Lock()
	defer p.balancing.Unlock()
	if move <= p.followed {
		return nil
	}
	var seen int64
	err := converge(ctx, func() ([]provisioner.CloudChange, error) {
		seen = p.moves.Load()
		return p.memberChanges(ctx)
	})
	if err == nil {
		p.followed = seen
	}
	return err
}

// memberChanges leaves all else that a load balancer lacks to Balance.
func (p *Provider) memberChanges(ctx context.Context) (changes []provisioner.CloudChange, err error) {
	var s survey
	l := p.lookups(ctx)
	look(l, "servers", &s.servers, func(ctx context.Context) ([]server, error) { return p.listServers(ctx, p.owns) })
	look(l, "ports", &s.ports, func(ctx context.Context) ([]ports.Port, error) { return p.listPorts(ctx, "") })
	look(l, "load balancers", &s.balancers, func(ctx context.Context) ([]loadbalancers.LoadBalancer, error) { return p.listBalancers(ctx, "") })
	if err := l.Wait(); err != nil {
		return nil, err
	}
	for _, order := range p.cluster.Balancers {
		b := s.balancer(p.name(string(order.Purpose)))
		if b == nil || b.ProvisioningStatus == "ERROR" {
			continue
		}
		parts, err := p.readParts(ctx, *b)
		if err != nil {
			return nil, err
		}
		for _, listener := range order.Listeners {
			changes = append(changes, parts.aim(listener, s.targets(order))...)
		}
	}
	return changes, nil
}

func (s server) behind(order provisioner.BalancerOrder) bool {
	return slices.Contains(order.Pools, s.Metadata[keyPool])
}

// targets returns the addresses of the order's servers.
func (s survey) targets(order provisioner.BalancerOrder) (addresses []string) {
	for _, server := range s.servers {
		if address := inside(s.port(server.node())); address.IsValid() && server.Metadata[keyWithdrawn] == "" && server.behind(order) {
			addresses = append(addresses, address.String())
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// aim returns the change, if any, that makes the targets the members of a listener's pool.
func (b parts) aim(l provisioner.Listener, targets []string) []provisioner.CloudChange {
	pool := b.pool(l)
	if pool == nil {
		return nil
	}
	var has []string
	for _, member := range where(b.members[pool.ID], func(m pools.Member) bool { return m.ProtocolPort == l.Target }) {
		has = append(has, member.Address)
	}
	if slices.Sort(has); slices.Equal(has, targets) && len(has) == len(b.members[pool.ID]) {
		return nil
	}
	members := []pools.BatchUpdateMemberOpts{}
	for _, address := range targets {
		members = append(members, pools.BatchUpdateMemberOpts{Address: address, ProtocolPort: l.Target, SubnetID: &b.balancer.VipSubnetID})
	}
	return []provisioner.CloudChange{b.change(false, func(ctx context.Context) error { return pools.BatchUpdateMembers(ctx, b.octavia, pool.ID, members).Err },
		"aim port %d at %s", l.Port, provisioner.Choices(targets))}
}
