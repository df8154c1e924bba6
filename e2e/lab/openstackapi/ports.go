package openstackapi

import (
	"cmp"
	"fmt"
	"net/netip"
)

const (
	routerOwner   = "network:router_interface"
	balancerOwner = "Octavia"
)

type fixedIP struct {
	SubnetID string     `json:"subnet_id"`
	Address  netip.Addr `json:"ip_address"`
}

type port struct {
	meta
	NetworkID    string    `json:"network_id"`
	Status       string    `json:"status"`
	MAC          string    `json:"mac_address"`
	FixedIPs     []fixedIP `json:"fixed_ips"`
	DeviceID     string    `json:"device_id"`
	DeviceOwner  string    `json:"device_owner"`
	Groups       []string  `json:"security_groups"`
	PortSecurity bool      `json:"port_security_enabled"`
	subnet       *subnet
}

func (p *port) address() netip.Addr { return p.FixedIPs[0].Address }

func (s *Server) addPort(n named, sub *subnet, wanted netip.Addr, owner, device string) (*port, error) {
	if sub.network.External {
		return nil, notOurs()
	}
	a, err := s.allocate(sub, wanted)
	if err != nil {
		return nil, err
	}
	s.serial++
	p := &port{newMeta(n), sub.NetworkID, "DOWN", fmt.Sprintf("fa:16:3e:00:%02x:%02x", byte(s.serial>>8), byte(s.serial)),
		[]fixedIP{{sub.ID, a}}, device, owner, []string{}, true, sub}
	s.ports = append(s.ports, p)
	return p, nil
}

type portChange struct {
	request
	Groups       []string   `json:"security_groups"`
	PortSecurity *bool      `json:"port_security_enabled"`
	Pairs        []struct{} `json:"allowed_address_pairs"`
}

func (s *Server) checkPort(req portChange) error {
	if req.PortSecurity != nil && !*req.PortSecurity {
		return invalid("The lab's ports always have port security.")
	}
	for _, id := range req.Groups {
		if _, err := s.securityGroups.find("SecurityGroup", id); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) createPort(c *call) (any, error) {
	var req struct {
		portChange
		NetworkID string    `json:"network_id"`
		FixedIPs  []fixedIP `json:"fixed_ips"`
	}
	req.Groups = []string{defaultGroupID}
	if err := cmp.Or(c.order("port", &req), s.checkPort(req.portChange)); err != nil {
		return nil, err
	}
	n, err := s.networks.find("Network", req.NetworkID)
	if err != nil {
		return nil, err
	}
	sub, ok := s.subnets.first(func(sub *subnet) bool { return sub.network == n })
	wanted := cmp.Or(req.FixedIPs...)
	if !ok || len(req.FixedIPs) > 1 || wanted.SubnetID != "" && wanted.SubnetID != sub.ID {
		return nil, invalid("Failed to create port on network %s, because fixed_ips included an invalid subnet.", n.ID)
	}
	p, err := s.addPort(req.named, sub, wanted.Address, "", "")
	if err != nil {
		return nil, err
	}
	p.Groups = orEmpty(req.Groups)
	return wrap("port", p), nil
}

func (s *Server) updatePort(c *call, p *port) (any, error) {
	req := portChange{request: request{named: p.named}, Groups: orEmpty(p.Groups)}
	if err := cmp.Or(c.order("port", &req), s.checkPort(req)); err != nil {
		return nil, err
	}
	p.named, p.Groups = req.named, orEmpty(req.Groups)
	return wrap("port", p), nil
}

// deletePort, like Neutron, takes a port from under a running server.
func (s *Server) deletePort(p *port) error {
	if p.DeviceOwner == routerOwner || p.DeviceOwner == balancerOwner {
		return conflict("ServicePortInUse", "Port %s cannot be deleted directly via the port API: has device owner %s.", p.ID, p.DeviceOwner)
	}
	s.dropPort(p)
	return nil
}

func (s *Server) dropPort(p *port) {
	for _, f := range s.floating.where(func(f *floatingIP) bool { return string(f.PortID) == p.ID }) {
		f.detach()
	}
	s.ports.remove(p.ID)
}
