package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

const defaultBalancer = "lb11"

// serving returns the balancer that has a purpose, or nil.
func serving(all []*hcloud.LoadBalancer, purpose provisioner.Purpose) *hcloud.LoadBalancer {
	if i := slices.IndexFunc(all, func(b *hcloud.LoadBalancer) bool { return b.Labels[labelBalancer] == string(purpose) }); i >= 0 {
		return all[i]
	}
	return nil
}

// observeBalancers fills in what the inventory says of them.
func (p *Provider) observeBalancers(ctx context.Context, s survey, inv *provisioner.Inventory) error {
	if len(s.balancers)+len(p.cluster.Balancers) == 0 {
		return nil
	}
	prices, err := p.loadPrices(ctx, p.api)
	if err != nil {
		return err
	}
	inv.Balancers, inv.HealthCheckDelay = describeBalancers(s, prices), 2*checkEvery
	changes, monthly, blocker := p.balancing(s, prices)
	for _, c := range changes {
		inv.Balancing = append(inv.Balancing, c.Change)
	}
	if blocker == nil && p.config.Network != nil && len(s.balancers) < len(p.cluster.Balancers) {
		blocker = p.checkZones(ctx)
	}
	inv.BalancersMonthly, inv.Blocker = monthly, cmp.Or(inv.Blocker, blocker)
	return nil
}

func describeBalancers(s survey, prices *prices) []provisioner.Balancer {
	var all []provisioner.Balancer
	for _, b := range s.balancers {
		described := provisioner.Balancer{
			Purpose: provisioner.Purpose(b.Labels[labelBalancer]), ID: formatID(b.ID), Keep: b.Labels[labelKeep] != "",
			Address: addressOf(b.PublicNet.IPv4.IP), IPv6: addressOf(b.PublicNet.IPv6.IP),
		}
		described.Monthly, _ = prices.balancer(b.LoadBalancerType.Name, b.Location.Name) // a withdrawn type has none
		if described.Source = netip.PrefixFrom(described.Address, 32); s.network != nil {
			described.Source = netip.PrefixFrom(sourceOn(b, s.network), 32)
		}
		all = append(all, described)
	}
	return all
}

// balancing returns what there is to do, and what the balancers cost after it.
func (p *Provider) balancing(s survey, prices *prices) (changes []provisioner.CloudChange, monthly provisioner.Price, blocker error) {
	unwanted := slices.Clone(s.balancers)
	for _, order := range p.cluster.Balancers {
		b := cmp.Or(serving(s.balancers, order.Purpose), serving(s.kept, order.Purpose))
		unwanted = slices.DeleteFunc(unwanted, func(other *hcloud.LoadBalancer) bool { return other == b })
		if b != nil {
			order.Type, order.Location = cmp.Or(order.Type, b.LoadBalancerType.Name), b.Location.Name
		}
		order.Type = cmp.Or(order.Type, defaultBalancer)
		price, err := prices.balancer(order.Type, order.Location)
		if monthly = monthly.Plus(price); b == nil || b.LoadBalancerType.Name != order.Type {
			blocker = cmp.Or(blocker, err)
		}
		if b != nil {
			changes = append(changes, p.repairs(b, order, s.network)...)
			continue
		}
		what := fmt.Sprintf("load balancer %s for %s in %s, %s a month", order.Type, order.Purpose, order.Location, price)
		changes = append(changes, provisioner.CloudChange{Change: provisioner.Change{What: what, Makes: true}, Do: func(ctx context.Context) error { return p.createBalancer(ctx, order) }})
	}
	for _, b := range unwanted {
		changes = append(changes, p.dismissal(b)...)
	}
	return changes, monthly, blocker
}

// createBalancer makes a bare one, whose name keeps it from being made twice.
func (p *Provider) createBalancer(ctx context.Context, order provisioner.BalancerOrder) error {
	name := p.sharedName(string(order.Purpose))
	return p.actOnce(ctx, "create load balancer "+name, func() (*hcloud.Action, *hcloud.Response, error) {
		result, resp, err := p.api.LoadBalancer.Create(ctx, hcloud.LoadBalancerCreateOpts{
			Name: name, Labels: p.balancerLabels(nil, order),
			LoadBalancerType: &hcloud.LoadBalancerType{Name: order.Type}, Location: &hcloud.Location{Name: order.Location},
		})
		return result.Action, resp, err
	})
}

// Balance implements provisioner.Provider. It looks again after each round of
// changes, and so also gets past a request that collided with its own first try.
func (p *Provider) Balance(ctx context.Context) ([]provisioner.Balancer, error) {
	prices, err := p.loadPrices(ctx, p.api)
	if err != nil {
		return nil, err
	}
	var failure error
	for round := 0; ; round++ {
		s, err := p.survey(ctx)
		if err != nil {
			return nil, err
		}
		changes, _, blocker := p.balancing(s, prices)
		switch {
		case blocker != nil:
			return nil, blocker
		case len(changes) == 0:
			firewall, err := p.inspectFirewall(s)
			if err == nil {
				_, err = p.repairFirewall(ctx, firewall)
			}
			return describeBalancers(s, prices), err
		case round == 6:
			return nil, cmp.Or(failure, errors.New("Hetzner accepts this change, and it does not last: "+changes[0].What)) //nolint:staticcheck // a name
		}
		if failure = provisioner.DoAll(ctx, changes); ctx.Err() != nil || errors.Is(failure, provisioner.ErrRefused) {
			return nil, cmp.Or(ctx.Err(), failure)
		}
	}
}

// Withdraw implements provisioner.Provider.
func (p *Provider) Withdraw(ctx context.Context, machineID string) error {
	return p.Reinstate(ctx, machineID, "")
}

// Reinstate implements provisioner.Provider.
func (p *Provider) Reinstate(ctx context.Context, machineID, pool string) error {
	return p.setLabel(ctx, machineID, labelPool, pool)
}

// checkZones says why a balancer that is yet to be made could not join its pools' network.
func (p *Provider) checkZones(ctx context.Context) error {
	locations, err := p.api.locations(ctx)
	zones := map[string]hcloud.NetworkZone{}
	for _, l := range locations {
		zones[l.Name] = l.NetworkZone
	}
	for _, order := range p.cluster.Balancers {
		for _, pool := range order.Pools {
			settings, stays := p.pools[pool]
			if theirs := slices.Concat(settings.Locations, []string{"fsn1"})[0]; stays && zones[theirs] != zones[order.Location] {
				return provisioner.Refusef("a load balancer in %s cannot join the private network of servers in %s", order.Location, theirs)
			}
		}
	}
	return err
}
