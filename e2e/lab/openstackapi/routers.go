package openstackapi

import "net/netip"

type gateway struct {
	NetworkID string    `json:"network_id"`
	SNAT      *bool     `json:"enable_snat"`
	FixedIPs  []fixedIP `json:"external_fixed_ips"`
}

type router struct {
	meta
	Status  string   `json:"status"`
	Gateway *gateway `json:"external_gateway_info"`
}

func (r *router) uplink() netip.Addr {
	if r == nil || r.Gateway == nil {
		return netip.Addr{}
	}
	return r.Gateway.FixedIPs[0].Address
}

func (s *Server) routerOf(sub *subnet) *router {
	r, _ := s.routers.first(func(r *router) bool {
		return s.ports.has(func(p *port) bool { return p.subnet == sub && p.DeviceID == r.ID })
	})
	return r
}

func (s *Server) uplink(sub *subnet) netip.Addr { return s.routerOf(sub).uplink() }

func (s *Server) createRouter(c *call) (any, error) {
	r := &router{meta: newMeta(named{}), Status: "ACTIVE"}
	out, err := s.updateRouter(c, r)
	if err == nil {
		s.routers = append(s.routers, r)
	}
	return out, err
}

func (s *Server) updateRouter(c *call, r *router) (any, error) {
	req := struct {
		request
		Gateway *gateway `json:"external_gateway_info"`
	}{request: request{named: r.named}}
	if err := c.order("router", &req); err != nil {
		return nil, err
	}
	switch g := req.Gateway; {
	case g == nil:
	case g.SNAT != nil || len(g.FixedIPs) > 0:
		return nil, notOurs()
	case g.NetworkID == "":
		if s.floating.has(func(f *floatingIP) bool { return string(f.RouterID) == r.ID }) {
			return nil, conflict("RouterExternalGatewayInUseByFloatingIp", "Gateway cannot be updated for router %s, since it is required by one or more floating IPs.", r.ID)
		}
		r.Gateway = nil
	case r.Gateway == nil || r.Gateway.NetworkID != g.NetworkID:
		a, err := s.outside(g.NetworkID)
		if err != nil {
			return nil, err
		}
		r.Gateway = &gateway{g.NetworkID, new(true), []fixedIP{{publicSubnetID, a}}}
	}
	r.named = req.named
	return wrap("router", r), nil
}

func (s *Server) deleteRouter(r *router) error {
	if s.ports.has(func(p *port) bool { return p.DeviceID == r.ID }) {
		return conflict("RouterInUse", "Router %s still has ports", r.ID)
	}
	return nil
}

type routerInterface struct {
	ID       string `json:"id"`
	SubnetID string `json:"subnet_id"`
	PortID   string `json:"port_id"`
}

func (s *Server) addInterface(c *call, r *router) (any, error) {
	var req routerInterface
	if err := strictly(c.body, &req); err != nil || req.SubnetID == "" || req.PortID != "" {
		return nil, invalid("The lab adds interfaces by subnet_id alone.")
	}
	sub, err := s.subnets.find("Subnet", req.SubnetID)
	if err != nil {
		return nil, err
	}
	if s.ports.has(func(p *port) bool { return p.DeviceID == r.ID && p.subnet.CIDR.Overlaps(sub.CIDR) }) {
		return nil, fail(400, "BadRequest", "Bad router request: Router already has a port on subnet %s, or on one that overlaps it.", sub.ID)
	}
	p, err := s.addPort(named{}, sub, sub.Gateway, routerOwner, r.ID)
	if err != nil {
		return nil, err
	}
	p.Status = "ACTIVE"
	return routerInterface{r.ID, sub.ID, p.ID}, nil
}

func (s *Server) removeInterface(c *call, r *router) (any, error) {
	var req routerInterface
	if err := strictly(c.body, &req); err != nil || req.SubnetID+req.PortID == "" {
		return nil, invalid("Either subnet_id or port_id must be specified")
	}
	p, ok := s.ports.first(func(p *port) bool { return p.DeviceID == r.ID && (p.ID == req.PortID || p.subnet.ID == req.SubnetID) })
	if !ok {
		return nil, fail(404, "RouterInterfaceNotFoundForSubnet", "Router %s has no interface on subnet %s", r.ID, req.SubnetID)
	}
	if s.floating.has(func(f *floatingIP) bool {
		return string(f.RouterID) == r.ID && p.subnet.CIDR.Contains(netip.MustParseAddr(string(f.Fixed)))
	}) {
		return nil, conflict("RouterInterfaceInUseByFloatingIP", "Router interface for subnet %s on router %s cannot be deleted, as it is required by one or more floating IPs.", p.subnet.ID, r.ID)
	}
	s.dropPort(p)
	return routerInterface{r.ID, p.subnet.ID, p.ID}, nil
}
