package openstackapi

import "net/netip"

type floatingIP struct {
	meta
	NetworkID string     `json:"floating_network_id"`
	Address   netip.Addr `json:"floating_ip_address"`
	Status    string     `json:"status"`
	PortID    nullable   `json:"port_id"`
	Fixed     nullable   `json:"fixed_ip_address"`
	RouterID  nullable   `json:"router_id"`
}

func (f *floatingIP) detach() { f.Status, f.PortID, f.Fixed, f.RouterID = "DOWN", "", "", "" }

// outside returns a free address of an external network.
func (s *Server) outside(networkID string) (netip.Addr, error) {
	n, err := s.networks.find("Network", networkID)
	if err != nil {
		return netip.Addr{}, err
	}
	if !n.External {
		return netip.Addr{}, invalid("Network %s is not a valid external network.", n.ID)
	}
	return s.allocate(s.subnets[0], netip.Addr{})
}

func (s *Server) associate(f *floatingIP, portID string) error {
	if portID == "" {
		f.detach()
		return nil
	}
	p, err := s.ports.find("Port", portID)
	if err != nil {
		return err
	}
	if !s.uplink(p.subnet).IsValid() {
		return fail(404, "ExternalGatewayForFloatingIPNotFound", "External network %s is not reachable from subnet %s. Therefore, cannot associate Port %s with a Floating IP.", f.NetworkID, p.subnet.ID, p.ID)
	}
	if s.floating.has(func(o *floatingIP) bool { return o != f && string(o.PortID) == p.ID }) {
		return conflict("FloatingIPPortAlreadyAssociated", "Cannot associate floating IP %s with port %s, as that fixed IP already has a floating IP.", f.Address, p.ID)
	}
	f.Status, f.PortID, f.Fixed, f.RouterID = "ACTIVE", nullable(p.ID), nullable(p.address().String()), nullable(s.routerOf(p.subnet).ID)
	return nil
}

type floatingChange struct {
	Description *string
	PortID      string `json:"port_id"`
	Fixed       string `json:"fixed_ip_address"`
}

func (s *Server) changeFloating(f *floatingIP, req floatingChange) error {
	n := f.named
	if req.Description != nil {
		n.Description = *req.Description
	}
	if err := n.check(); err != nil {
		return err
	}
	if err := s.associate(f, req.PortID); err != nil {
		return err
	}
	f.named = n
	return nil
}

func (s *Server) createFloating(c *call) (any, error) {
	var req struct {
		floatingChange
		NetworkID string `json:"floating_network_id"`
		SubnetID  string `json:"subnet_id"`
	}
	if err := c.decode("floatingip", &req); err != nil {
		return nil, err
	}
	a, err := s.outside(req.NetworkID)
	if err != nil {
		return nil, err
	}
	f := &floatingIP{meta: newMeta(named{}), NetworkID: req.NetworkID, Address: a}
	if err := s.changeFloating(f, req.floatingChange); err != nil {
		return nil, err
	}
	s.floating = append(s.floating, f)
	return wrap("floatingip", f), nil
}

func (s *Server) updateFloating(c *call, f *floatingIP) (any, error) {
	// A null port_id detaches, and a missing one changes nothing.
	req := struct {
		floatingChange
		PortID *string `json:"port_id"`
	}{PortID: new(string(f.PortID))}
	if err := c.decode("floatingip", &req); err != nil {
		return nil, err
	}
	if req.PortID != nil {
		req.floatingChange.PortID = *req.PortID
	}
	return wrap("floatingip", f), s.changeFloating(f, req.floatingChange)
}
