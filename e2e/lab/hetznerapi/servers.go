package hetznerapi

import (
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

type server struct {
	record
	// host keeps the name that the backend knows, through any rename.
	host      Host
	addresses Addresses
	offer     offer
	image     schema.Image
	location  schema.Location
	group     int64
	status    string
	protected bool

	busy   bool // an action is running
	booted bool
	broken bool // its creation failed, and it will never start
	// filter is what the backend was last told, if anything.
	filter *filter
}

// refresh learns what happened to a machine behind the API's back, and reports
// whether it still exists.
func (s *Server) refresh(p *project, srv *server) bool {
	if srv.busy || !srv.booted {
		return true
	}
	running, exists := s.backend.Running(srv.host.Name)
	switch {
	case !exists:
		p.forget(srv)
	case running:
		srv.status = "running"
	default:
		srv.status = "off"
	}
	return exists
}

func (s *Server) refreshAll(p *project) {
	for _, srv := range p.servers {
		s.refresh(p, srv)
	}
}

// forget removes a server, and detaches everything from it.
func (p *project) forget(srv *server) {
	delete(p.servers, srv.id)
	for _, f := range p.firewalls {
		f.targets = f.targets.without(target{server: srv.id})
	}
	for _, b := range p.balancers {
		b.targets = b.targets.without(target{server: srv.id})
	}
	for _, v := range p.volumes {
		if v.server != nil && *v.server == srv.id {
			v.server = nil
		}
	}
}

func (s *Server) findServer(c *call) (*server, error) {
	srv := c.servers[c.pathID()]
	if srv == nil || !s.refresh(c.project, srv) {
		return nil, notFound("server")
	}
	return srv, nil
}

func (s *Server) viewServer(p *project, srv *server) schema.Server {
	ipv4 := srv.addresses.IPv4.String()
	v := schema.Server{
		ID: srv.id, Name: srv.name, Status: srv.status, Created: srv.created, Labels: srv.labels, Locked: srv.busy,
		ServerType: s.viewType(srv.offer), Location: srv.location, Image: s.viewImage(srv.image), PrimaryDiskSize: srv.offer.disk,
		Protection: schema.ServerProtection{Delete: srv.protected, Rebuild: srv.protected},
		PrivateNet: []schema.ServerPrivateNet{}, Volumes: []int64{}, LoadBalancers: []int64{},
		PublicNet: schema.ServerPublicNet{
			IPv4:        schema.ServerPublicNetIPv4{ID: 2 * srv.id, IP: ipv4, DNSPtr: fmt.Sprintf("static.%s.invalid", ipv4)},
			IPv6:        schema.ServerPublicNetIPv6{ID: 2*srv.id + 1, IP: srv.addresses.IPv6.String()},
			FloatingIPs: []int64{}, Firewalls: []schema.ServerFirewall{},
		},
	}
	if srv.host.Hidden {
		v.PublicNet.IPv4, v.PublicNet.IPv6 = schema.ServerPublicNetIPv4{}, schema.ServerPublicNetIPv6{}
	} else if srv.host.IPv6Only {
		v.PublicNet.IPv4 = schema.ServerPublicNetIPv4{}
	}
	if srv.host.Network != 0 && srv.status != "initializing" {
		v.PrivateNet = append(v.PrivateNet, schema.ServerPrivateNet{Network: srv.host.Network, IP: srv.host.Private.Addr().String(), AliasIPs: []string{}})
	}
	for _, f := range p.firewallsOf(srv) {
		v.PublicNet.Firewalls = append(v.PublicNet.Firewalls, schema.ServerFirewall{ID: f.id, Status: "applied"})
	}
	for _, b := range p.balancers.sorted() {
		if b.targets.cover(srv) {
			v.LoadBalancers = append(v.LoadBalancers, b.id)
		}
	}
	for _, vol := range p.volumes.sorted() {
		if vol.server != nil && *vol.server == srv.id {
			v.Volumes = append(v.Volumes, vol.id)
		}
	}
	if g := p.groups[srv.group]; g != nil {
		v.PlacementGroup = new(p.viewGroup(g))
	}
	return v
}

func (s *Server) listServers(c *call) (reply, error) {
	s.refreshAll(c.project)
	rows := slices.DeleteFunc(c.servers.sorted(), func(srv *server) bool { return !c.wants("status", srv.status) })
	return list(s, c, "servers", rows, func(srv *server) schema.Server { return s.viewServer(c.project, srv) })
}

func (s *Server) getServer(c *call) (reply, error) {
	srv, err := s.findServer(c)
	if err != nil {
		return reply{}, err
	}
	return ok(schema.ServerGetResponse{Server: s.viewServer(c.project, srv)})
}

func (s *Server) updateServer(c *call) (reply, error) {
	if _, err := s.findServer(c); err != nil {
		return reply{}, err
	}
	srv, err := c.servers.update(c, checkHostname)
	if err != nil {
		return reply{}, err
	}
	// New labels may match other firewalls' selectors.
	if err := s.refilter(c.project, srv); err != nil {
		return reply{}, err
	}
	return ok(schema.ServerUpdateResponse{Server: s.viewServer(c.project, srv)})
}

func checkHostname(name string) error {
	if len(name) > 63 || !hostname.MatchString(name) {
		return invalid("name", "must be a valid hostname")
	}
	return nil
}
