package hetznerapi

import (
	"net/netip"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// network is only a record: no server can join one.
type network struct {
	record
	addresses netip.Prefix
}

func (n *network) view() schema.Network {
	return schema.Network{
		ID: n.id, Name: n.name, Labels: n.labels, Created: n.created, IPRange: n.addresses.String(),
		Subnets: []schema.NetworkSubnet{}, Routes: []schema.NetworkRoute{}, Servers: []int64{}, LoadBalancers: []int64{},
	}
}

func (s *Server) listNetworks(c *call) (reply, error) {
	return list(s, c, "networks", c.networks.sorted(), (*network).view)
}

func (s *Server) getNetwork(c *call) (reply, error) {
	n, err := c.networks.find(c)
	if err != nil {
		return reply{}, err
	}
	return ok(schema.NetworkGetResponse{Network: n.view()})
}

func (s *Server) createNetwork(c *call) (reply, error) {
	var req schema.NetworkCreateRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	if len(req.Subnets)+len(req.Routes) > 0 {
		return reply{}, fail("unsupported_error", "the lab's networks have no subnets or routes")
	}
	prefix, err := netip.ParsePrefix(req.IPRange)
	if err != nil || !prefix.Addr().Is4() || !prefix.Addr().IsPrivate() || prefix.Bits() > 24 {
		return reply{}, invalid("ip_range", "must be a private IPv4 range of /24 or larger")
	}
	n := &network{addresses: prefix.Masked()}
	if n.record, err = c.networks.draft(s.nextID(), req.Name, req.Labels); err != nil {
		return reply{}, err
	}
	c.networks[n.id] = n
	return created(schema.NetworkGetResponse{Network: n.view()})
}
