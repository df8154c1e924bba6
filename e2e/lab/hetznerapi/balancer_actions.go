package hetznerapi

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	lb "github.com/hk/hk/e2e/lab/balancer"
)

// onBalancer returns the handler that decodes a request, makes its change and puts that into effect.
func onBalancer[R any](s *Server, command string, change func(*project, *balancer, R) error) handler {
	return func(c *call) (reply, error) {
		b, err := c.balancers.find(c)
		var req R
		if err == nil {
			err = c.decode(&req)
		}
		if err == nil {
			err = change(c.project, b, req)
		}
		if err != nil {
			return reply{}, err
		}
		return created(schema.ActionGetResponse{Action: s.formality(c.project, command, "load_balancer", b.id, s.backend.Balance(b.id, s.balancing(c.project, b)))})
	}
}

func (s *Server) balancing(p *project, b *balancer) Balancing {
	out := Balancing{Address: b.address(), Network: b.network, Private: b.private, Targets: func() (addresses []netip.Addr) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, srv := range p.servers.sorted() {
			switch {
			case !b.targets.cover(srv), srv.location.NetworkZone != b.location.NetworkZone:
			case b.usePrivate && srv.host.Network == b.network:
				addresses = append(addresses, srv.host.Private.Addr())
			case !b.usePrivate && !srv.host.Hidden && !srv.host.IPv6Only:
				addresses = append(addresses, srv.addresses.IPv4)
			}
		}
		return addresses
	}}
	for _, service := range b.services {
		check := service.HealthCheck
		added := lb.Service{
			Port: service.ListenPort, Target: service.DestinationPort, ProxyProtocol: service.Proxyprotocol,
			Interval: time.Duration(check.Interval) * time.Second, Timeout: time.Duration(check.Timeout) * time.Second,
		}
		if check.HTTP != nil {
			added.ReadyPath = check.HTTP.Path
		}
		out.Services = append(out.Services, added)
	}
	return out
}

func addService(_ *project, b *balancer, req schema.LoadBalancerService) error {
	if check := req.HealthCheck; check != nil { // Hetzner's own cloud controller leaves these out
		check.Interval, check.Timeout, check.Retries = cmp.Or(check.Interval, 15), cmp.Or(check.Timeout, 10), cmp.Or(check.Retries, 3)
	}
	switch check := req.HealthCheck; {
	case slices.ContainsFunc(b.services, func(s schema.LoadBalancerService) bool { return s.ListenPort == req.ListenPort }):
		return fail("source_port_already_used", "the source port is already in use")
	case len(b.services) >= b.kind.MaxServices:
		return overLimit("service_limit")
	case req.Protocol != "tcp" || check == nil || check.Port != req.DestinationPort || check.HTTP != nil && !check.HTTP.TLS:
		return fail("unsupported_error", "the lab's services are TCP, with a check of the same port by TCP or HTTPS")
	case check.Interval < 3 || check.Timeout < 1 || check.Timeout > check.Interval || (check.Protocol == "http") != (check.HTTP != nil):
		return invalid("health_check", "has an interval below 3, a timeout above that, or settings of another protocol")
	}
	b.services = append(b.services, req)
	return nil
}

// updateService takes a whole service, where Hetzner also takes a part of one.
func updateService(p *project, b *balancer, req schema.LoadBalancerService) error {
	before := slices.Clone(b.services)
	err := deleteService(p, b, schema.LoadBalancerDeleteServiceRequest{ListenPort: req.ListenPort})
	if err == nil {
		err = addService(p, b, req)
	}
	if err != nil {
		b.services = before
	}
	return err
}

func deleteService(_ *project, b *balancer, req schema.LoadBalancerDeleteServiceRequest) error {
	i := slices.IndexFunc(b.services, func(s schema.LoadBalancerService) bool { return s.ListenPort == req.ListenPort })
	if i < 0 {
		return notFound("service")
	}
	b.services = slices.Delete(b.services, i, i+1)
	return nil
}

func addTarget(p *project, b *balancer, req balancerTarget) error {
	switch t, err := parseTarget(p, "type", req.FirewallResource); {
	case err != nil:
		return err
	case b.targets.has(t):
		return fail("target_already_defined", "the target is already defined")
	case req.UsePrivateIP && b.network == 0:
		return fail("load_balancer_not_attached_to_network", "the load balancer is not attached to a network")
	default:
		b.targets, b.usePrivate = append(b.targets, t), req.UsePrivateIP
		return nil
	}
}

func removeTarget(p *project, b *balancer, req schema.FirewallResource) error {
	t, err := parseTarget(p, "type", req)
	if err == nil && !b.targets.has(t) {
		return notFound("target")
	}
	b.targets = b.targets.without(t)
	return err
}

func attachBalancer(p *project, b *balancer, req schema.LoadBalancerActionAttachToNetworkRequest) error {
	if b.network != 0 {
		return fail("load_balancer_already_attached", "the load balancer is already attached to a network")
	}
	seat, err := p.seat(req.Network, b.location)
	if err == nil {
		b.network, b.private = req.Network, seat.Addr()
	}
	return err
}

func detachBalancer(_ *project, b *balancer, req schema.LoadBalancerActionDetachFromNetworkRequest) error {
	if b.network != req.Network || b.usePrivate && len(b.targets) > 0 {
		return invalid("network", "is not attached, or has targets of the load balancer")
	}
	b.network, b.private = 0, netip.Addr{}
	return nil
}

func changeBalancerType(_ *project, b *balancer, req schema.LoadBalancerActionChangeTypeRequest) error {
	kind, err := findBalancerType(req.LoadBalancerType)
	if err == nil {
		b.kind = kind
	}
	return err
}
