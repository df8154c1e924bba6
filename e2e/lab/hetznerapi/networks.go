package hetznerapi

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// network has at most one subnet, and no route but the default one.
type network struct {
	record
	addresses, subnet netip.Prefix
	zone              string
	wayOut            netip.Addr
}

const (
	everywhere  = "0.0.0.0/0"
	maxAttached = 100
)

func (p *project) viewNetwork(n *network) schema.Network {
	v := schema.Network{
		ID: n.id, Name: n.name, Labels: n.labels, Created: n.created, IPRange: n.addresses.String(),
		Subnets: []schema.NetworkSubnet{}, Routes: []schema.NetworkRoute{}, Servers: []int64{}, LoadBalancers: []int64{},
	}
	if n.subnet.IsValid() {
		v.Subnets = append(v.Subnets, schema.NetworkSubnet{Type: "cloud", IPRange: n.subnet.String(), NetworkZone: n.zone, Gateway: n.addresses.Addr().Next().String()})
	}
	if n.wayOut.IsValid() {
		v.Routes = append(v.Routes, schema.NetworkRoute{Destination: everywhere, Gateway: n.wayOut.String()})
	}
	for _, srv := range p.servers.sorted() {
		if srv.host.Network == n.id {
			v.Servers = append(v.Servers, srv.id)
		}
	}
	for _, b := range p.balancers.sorted() {
		if b.network == n.id {
			v.LoadBalancers = append(v.LoadBalancers, b.id)
		}
	}
	return v
}

// seat returns the lowest free address in a network, for something in a location.
func (p *project) seat(id int64, at schema.Location) (netip.Prefix, error) {
	n := p.networks[id]
	if n == nil {
		return netip.Prefix{}, invalid("network", "network not found")
	}
	taken := []netip.Addr{n.addresses.Addr().Next()}
	for _, srv := range p.servers {
		if srv.host.Network == id {
			taken = append(taken, srv.host.Private.Addr())
		}
	}
	for _, b := range p.balancers {
		if b.network == id {
			taken = append(taken, b.private)
		}
	}
	if len(taken) > maxAttached { // one of them is the gateway
		return netip.Prefix{}, overLimit("network_attached_resources_limit")
	}
	for address := n.subnet.Addr().Next(); n.zone == at.NetworkZone && n.subnet.Contains(address); address = address.Next() {
		if !slices.Contains(taken, address) {
			return netip.PrefixFrom(address, n.addresses.Bits()), nil
		}
	}
	return netip.Prefix{}, fail("no_subnet_available", "no subnet or IP is available in the zone %s", at.NetworkZone)
}

func (s *Server) listNetworks(c *call) (reply, error) {
	return list(s, c, "networks", c.networks.sorted(), c.viewNetwork)
}

func (s *Server) getNetwork(c *call) (reply, error) {
	n, err := c.networks.find(c)
	if err != nil {
		return reply{}, err
	}
	return ok(schema.NetworkGetResponse{Network: c.viewNetwork(n)})
}

func (s *Server) createNetwork(c *call) (reply, error) {
	var req schema.NetworkCreateRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	if len(req.Subnets) > 1 || len(req.Routes) > 0 {
		return reply{}, fail("unsupported_error", "the lab's networks begin with one subnet at most, and no route")
	}
	prefix, err := netip.ParsePrefix(req.IPRange)
	if err != nil || !prefix.Addr().Is4() || !prefix.Addr().IsPrivate() || prefix.Bits() > 24 {
		return reply{}, invalid("ip_range", "must be a private IPv4 range of /24 or larger")
	}
	n := &network{addresses: prefix.Masked()}
	for _, subnet := range req.Subnets {
		if err := n.addSubnet(subnet); err != nil {
			return reply{}, err
		}
	}
	if n.record, err = c.networks.draft(s.nextID(), req.Name, req.Labels); err != nil {
		return reply{}, err
	}
	if err := s.backend.Network(n.id, n.addresses, n.wayOut); err != nil {
		return reply{}, err
	}
	c.networks[n.id] = n
	return created(schema.NetworkGetResponse{Network: c.viewNetwork(n)})
}

// deleteNetwork is stricter than Hetzner, which would detach what is in it.
func (s *Server) deleteNetwork(c *call) (reply, error) {
	s.refreshAll(c.project)
	n, err := c.networks.find(c)
	if err != nil {
		return reply{}, err
	}
	if v := c.viewNetwork(n); len(v.Servers)+len(v.LoadBalancers) > 0 {
		return reply{}, fail("resource_in_use", "network %d is still in use", n.id)
	}
	if err := s.backend.Network(n.id, netip.Prefix{}, netip.Addr{}); err != nil {
		return reply{}, err
	}
	return c.networks.remove(c)
}

// route returns the handler that adds the default route, or deletes it.
func (s *Server) route(command string) handler {
	return func(c *call) (reply, error) {
		n, err := c.networks.find(c)
		var req schema.NetworkRoute
		if err == nil {
			err = c.decode(&req)
		}
		gateway, _ := netip.ParseAddr(req.Gateway)
		switch {
		case err != nil:
			return reply{}, err
		case req.Destination != everywhere:
			return reply{}, fail("unsupported_error", "the lab's networks have only a default route")
		case command == "add_route" && (n.wayOut.IsValid() || !n.addresses.Contains(gateway)):
			return reply{}, invalid("destination", "overlaps another route, or its gateway is outside the network")
		case command == "add_route":
			n.wayOut = gateway
		case n.wayOut != gateway:
			return reply{}, notFound("route")
		default:
			n.wayOut = netip.Addr{}
		}
		return created(schema.ActionGetResponse{Action: s.formality(c.project, command, "network", n.id, s.backend.Network(n.id, n.addresses, n.wayOut))})
	}
}

func (n *network) addSubnet(subnet schema.NetworkSubnet) error {
	prefix, _ := netip.ParsePrefix(subnet.IPRange)
	known := slices.ContainsFunc(locations(), func(l schema.Location) bool { return l.NetworkZone == subnet.NetworkZone })
	if n.subnet.IsValid() || !known || subnet.Type != "cloud" || prefix.Bits() < n.addresses.Bits() || !n.addresses.Overlaps(prefix) {
		return invalid("subnets", "must be one, of type cloud, in a network zone, and within ip_range")
	}
	n.subnet, n.zone = prefix, subnet.NetworkZone
	return nil
}

// subnet returns the handler that adds a network's subnet, or deletes it.
func (s *Server) subnet(command string) handler {
	return func(c *call) (reply, error) {
		s.refreshAll(c.project)
		var req schema.NetworkSubnet
		n, err := c.networks.find(c)
		if err = cmp.Or(err, c.decode(&req)); err != nil {
			return reply{}, err
		}
		switch v := c.viewNetwork(n); {
		case command == "add_subnet":
			err = n.addSubnet(req)
		case req.IPRange != n.subnet.String():
			err = notFound("subnet")
		case len(v.Servers)+len(v.LoadBalancers) > 0:
			err = fail("service_error", "cannot remove subnet because servers are attached to it")
		default:
			n.subnet, n.zone = netip.Prefix{}, ""
		}
		if err != nil {
			return reply{}, err
		}
		return created(schema.ActionGetResponse{Action: s.formality(c.project, command, "network", n.id, nil)})
	}
}

// attachServer only records the address: a machine that runs gets no new interface.
func (s *Server) attachServer(c *call) (reply, error) {
	var req schema.ServerActionAttachToNetworkRequest
	srv, err := c.servers.find(c)
	if err = cmp.Or(err, c.decode(&req)); err != nil {
		return reply{}, err
	} else if srv.host.Network != 0 {
		return reply{}, fail("server_already_attached", "the server is already attached to a network")
	}
	if srv.host.Private, err = c.seat(req.Network, srv.location); err != nil {
		return reply{}, err
	}
	srv.host.Network = req.Network
	return created(schema.ActionGetResponse{Action: s.formality(c.project, "attach_to_network", "server", srv.id, nil)})
}
