package hetznerapi

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// balancer has only TCP services. Its targets are all public, or all private.
type balancer struct {
	record
	kind     schema.LoadBalancerType
	location schema.Location
	services []schema.LoadBalancerService
	targets  targets
	// private is its address in network.
	network    int64
	private    netip.Addr
	usePrivate bool
}

func (b *balancer) address() netip.Addr {
	return netip.AddrFrom4([4]byte{198, 19, byte(b.id >> 8), byte(b.id)})
}

// balancerView leaves out the fields that a kind of target lacks, where
// hcloud-go's own type would encode them as null.
type balancerView struct {
	schema.LoadBalancer
	Targets  []balancerTarget `json:"targets"`
	Services []serviceView    `json:"services"`
}

type serviceView struct {
	schema.LoadBalancerService
	HTTP        *schema.LoadBalancerServiceHTTP `json:"http,omitempty"`
	HealthCheck struct {
		schema.LoadBalancerServiceHealthCheck
		HTTP *schema.LoadBalancerServiceHealthCheckHTTP `json:"http,omitempty"`
	} `json:"health_check"`
}

type balancerTarget struct {
	schema.FirewallResource
	Targets      []schema.FirewallResource `json:"targets,omitempty"`
	UsePrivateIP bool                      `json:"use_private_ip"`
}

func balancerTypes() []schema.LoadBalancerType {
	kind := func(id int64, name string, cents, services, targets int) schema.LoadBalancerType {
		t := schema.LoadBalancerType{
			ID: id, Name: name, Description: strings.ToUpper(name),
			MaxConnections: 10000, MaxServices: services, MaxTargets: targets, MaxAssignedCertificates: 10,
		}
		for _, l := range locations() {
			t.Prices = append(t.Prices, schema.PricingLoadBalancerTypePrice{
				Location: l.Name, PriceMonthly: price(float64(cents)), PriceHourly: hourly(cents), PricePerTBTraffic: price(100),
			})
		}
		return t
	}
	return []schema.LoadBalancerType{kind(1, "lb11", 539, 5, 25), kind(2, "lb21", 1640, 15, 75)}
}

func findBalancerType(ref schema.IDOrName) (schema.LoadBalancerType, error) {
	for _, t := range balancerTypes() {
		if names(ref, t.ID, t.Name) {
			return t, nil
		}
	}
	return schema.LoadBalancerType{}, invalid("load_balancer_type", "unknown type")
}

func (p *project) viewBalancer(b *balancer) balancerView {
	v := balancerView{Targets: []balancerTarget{}, Services: []serviceView{}, LoadBalancer: schema.LoadBalancer{
		ID: b.id, Name: b.name, Labels: b.labels, Created: b.created, Location: b.location,
		LoadBalancerType: b.kind, Algorithm: schema.LoadBalancerAlgorithm{Type: "round_robin"},
		PrivateNet: []schema.LoadBalancerPrivateNet{},
		PublicNet: schema.LoadBalancerPublicNet{
			Enabled: true,
			IPv4:    schema.LoadBalancerPublicNetIPv4{IP: b.address().String()},
			IPv6:    schema.LoadBalancerPublicNetIPv6{IP: fmt.Sprintf("2001:db8:1::%x", b.id%0xffff+1)},
		},
	}}
	if b.network != 0 {
		v.PrivateNet = append(v.PrivateNet, schema.LoadBalancerPrivateNet{Network: b.network, IP: b.private.String()})
	}
	for _, service := range b.services {
		shown := serviceView{LoadBalancerService: service}
		shown.HealthCheck.LoadBalancerServiceHealthCheck, shown.HealthCheck.HTTP = *service.HealthCheck, service.HealthCheck.HTTP
		v.Services = append(v.Services, shown)
	}
	for _, t := range b.targets {
		shown := balancerTarget{FirewallResource: t.view(p), UsePrivateIP: b.usePrivate}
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

func (s *Server) updateBalancer(c *call) (reply, error) {
	if _, err := c.balancers.update(c, nil); err != nil {
		return reply{}, err
	}
	return s.getBalancer(c)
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
	b := &balancer{}
	switch b.kind, err = findBalancerType(req.LoadBalancerType); {
	case err != nil:
		return reply{}, err
	case len(req.Targets) > b.kind.MaxTargets:
		return reply{}, overLimit("target_limit")
	case len(req.Services) > 0 || req.Network != nil:
		return reply{}, fail("unsupported_error", "the lab's load balancers get their services and network by actions")
	}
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
	return created(schema.ActionGetResponse{Action: s.formality(c.project, "delete_load_balancer", "load_balancer", c.pathID(), s.backend.Balance(c.pathID(), Balancing{}))})
}
