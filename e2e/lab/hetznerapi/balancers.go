package hetznerapi

import (
	"cmp"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// balancer is only a record: it has no services, and carries no traffic.
type balancer struct {
	record
	location schema.Location
	targets  targets
}

// balancerView leaves out the fields that a kind of target lacks, where
// hcloud-go's own type would encode them as null.
type balancerView struct {
	schema.LoadBalancer
	Targets []balancerTarget `json:"targets"`
}

type balancerTarget struct {
	schema.FirewallResource
	Targets []schema.FirewallResource `json:"targets,omitempty"`
}

func balancerType() schema.LoadBalancerType {
	const cents = 539
	t := schema.LoadBalancerType{
		ID: 1, Name: "lb11", Description: "LB11",
		MaxConnections: 10000, MaxServices: 5, MaxTargets: 25, MaxAssignedCertificates: 10,
	}
	for _, l := range locations() {
		t.Prices = append(t.Prices, schema.PricingLoadBalancerTypePrice{
			Location: l.Name, PriceMonthly: price(cents), PriceHourly: hourly(cents), PricePerTBTraffic: price(100),
		})
	}
	return t
}

func (p *project) viewBalancer(b *balancer) balancerView {
	v := balancerView{Targets: []balancerTarget{}, LoadBalancer: schema.LoadBalancer{
		ID: b.id, Name: b.name, Labels: b.labels, Created: b.created, Location: b.location,
		LoadBalancerType: balancerType(), Algorithm: schema.LoadBalancerAlgorithm{Type: "round_robin"},
		PrivateNet: []schema.LoadBalancerPrivateNet{}, Services: []schema.LoadBalancerService{},
		PublicNet: schema.LoadBalancerPublicNet{
			Enabled: true,
			IPv4:    schema.LoadBalancerPublicNetIPv4{IP: fmt.Sprintf("192.0.2.%d", b.id%254+1)},
			IPv6:    schema.LoadBalancerPublicNetIPv6{IP: fmt.Sprintf("2001:db8::%x", b.id%0xffff+1)},
		},
	}}
	for _, t := range b.targets {
		shown := balancerTarget{FirewallResource: t.view(p)}
		shown.Targets, shown.AppliedToResources = shown.AppliedToResources, nil
		v.Targets = append(v.Targets, shown)
	}
	return v
}

func (s *Server) listBalancers(c *call) (reply, error) {
	return list(s, c, "load_balancers", c.balancers.sorted(), c.viewBalancer)
}

func (s *Server) getBalancer(c *call) (reply, error) {
	b, err := c.balancers.find(c)
	if err != nil {
		return reply{}, err
	}
	return ok(map[string]balancerView{"load_balancer": c.viewBalancer(b)})
}

func (s *Server) createBalancer(c *call) (reply, error) {
	var req struct {
		schema.LoadBalancerCreateRequest
		Location string                    `json:"location"`
		Targets  []schema.FirewallResource `json:"targets"`
	}
	err := c.decode(&req)
	if err != nil {
		return reply{}, err
	}
	switch t := balancerType(); {
	case !names(req.LoadBalancerType, t.ID, t.Name):
		return reply{}, invalid("load_balancer_type", "unknown type")
	case len(req.Targets) > t.MaxTargets:
		return reply{}, overLimit("target_limit")
	case len(req.Services) > 0 || req.Network != nil:
		return reply{}, fail("unsupported_error", "the lab's load balancers have no services or networks")
	}
	b := &balancer{}
	if b.location, err = findLocation(cmp.Or(req.Location, "nbg1")); err != nil {
		return reply{}, err
	}
	if b.record, err = c.balancers.draft(s.nextID(), req.Name, req.Labels); err != nil {
		return reply{}, err
	}
	for _, r := range req.Targets {
		t, err := parseTarget(c.project, "targets", r)
		if err != nil {
			return reply{}, invalid("targets", "%v", err)
		}
		b.targets = append(b.targets, t)
	}
	c.balancers[b.id] = b
	return created(struct {
		LoadBalancer balancerView  `json:"load_balancer"`
		Action       schema.Action `json:"action"`
	}{c.viewBalancer(b), s.formality(c.project, "create_load_balancer", "load_balancer", b.id, nil)})
}

func (s *Server) deleteBalancer(c *call) (reply, error) {
	if _, err := c.balancers.remove(c); err != nil {
		return reply{}, err
	}
	return created(schema.ActionGetResponse{Action: s.formality(c.project, "delete_load_balancer", "load_balancer", c.pathID(), nil)})
}
