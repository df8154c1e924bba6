package openstackapi

import (
	"cmp"
	"strings"
)

type listenerSpec struct {
	Protocol      string   `json:"protocol"`
	Port          int      `json:"protocol_port"`
	PoolID        nullable `json:"default_pool_id"`
	Limit         int      `json:"connection_limit"`
	ClientData    int      `json:"timeout_client_data"`
	MemberData    int      `json:"timeout_member_data"`
	MemberConnect int      `json:"timeout_member_connect"`
	Inspect       int      `json:"timeout_tcp_inspect"`
}

type listener struct {
	part
	listenerSpec
	Balancers []ref `json:"loadbalancers"`
}

type poolSpec struct {
	Protocol  string `json:"protocol"`
	Algorithm string `json:"lb_algorithm"`
}

type pool struct {
	part
	poolSpec
	MonitorID nullable `json:"healthmonitor_id"`
	Balancers []ref    `json:"loadbalancers"`
	Listeners []ref    `json:"listeners"`
	Members   []ref    `json:"members"`
}

type monitorSpec struct {
	Type        string   `json:"type"`
	Delay       int      `json:"delay"`
	Timeout     int      `json:"timeout"`
	Retries     int      `json:"max_retries"`
	RetriesDown int      `json:"max_retries_down"`
	Path        nullable `json:"url_path"`
	Method      nullable `json:"http_method"`
	Codes       nullable `json:"expected_codes"`
}

type monitor struct {
	part
	monitorSpec
	Pools []ref `json:"pools"`
}

func (s *Server) createListener(c *call) (any, error) {
	req := struct {
		request
		listenerSpec
		BalancerID string `json:"loadbalancer_id"`
		Tags       []string
	}{listenerSpec: listenerSpec{Limit: -1, ClientData: 50000, MemberData: 50000, MemberConnect: 5000}}
	if err := c.order("listener", &req); err != nil {
		return nil, err
	}
	b, err := s.balancers.find("LoadBalancer", req.BalancerID)
	if err != nil {
		return nil, err
	}
	if req.Protocol != "TCP" || req.Port < 1 || req.Port > 65535 {
		return nil, invalid("Invalid input for field/attribute protocol or protocol_port.")
	}
	if req.PoolID != "" {
		_, err = s.pools.where(of[*pool](b)).find("Pool", string(req.PoolID))
	}
	if err := cmp.Or(err, b.mutable()); err != nil {
		return nil, err
	}
	if s.listeners.has(func(l *listener) bool { return l.owner == b && l.Port == req.Port }) {
		return nil, conflict("", "Another Listener on this Load Balancer is already using protocol TCP and protocol_port %d", req.Port)
	}
	l := &listener{newPart(req.named, b), req.listenerSpec, []ref{b.ref}}
	l.Tags, s.listeners = orEmpty(req.Tags), append(s.listeners, l)
	return wrap("listener", l), s.balance(b)
}

// deleteListener leaves the listener's pool.
func (s *Server) deleteListener(_ *call, l *listener) error {
	s.listeners.remove(l.ID)
	return s.balance(l.owner)
}

func (s *Server) createPool(c *call) (any, error) {
	var req struct {
		request
		poolSpec
		BalancerID string `json:"loadbalancer_id"`
		ListenerID string `json:"listener_id"`
		Tags       []string
	}
	if err := c.order("pool", &req); err != nil {
		return nil, err
	}
	if req.Protocol != "TCP" && req.Protocol != "PROXY" || req.Algorithm != "ROUND_ROBIN" && req.Algorithm != "SOURCE_IP_PORT" || req.BalancerID+req.ListenerID == "" {
		return nil, invalid("A pool needs protocol TCP or PROXY, an lb_algorithm, and a loadbalancer_id or a listener_id.")
	}
	l, err := s.listeners.find("Listener", req.ListenerID)
	if err == nil {
		req.BalancerID = l.owner.ID
	} else if req.ListenerID != "" {
		return nil, err
	}
	b, err := s.balancers.find("LoadBalancer", req.BalancerID)
	if err != nil {
		return nil, err
	}
	if err := b.mutable(); err != nil {
		return nil, err
	}
	if ovn := b.Provider == "ovn"; ovn != (req.Algorithm == "SOURCE_IP_PORT") || ovn && req.Protocol != "TCP" {
		return nil, fail(501, "", "Provider '%s' does not support a requested option: %s, %s", b.Provider, req.Algorithm, req.Protocol)
	}
	p := &pool{part: newPart(req.named, b), poolSpec: req.poolSpec, Balancers: []ref{b.ref}}
	if l != nil {
		if l.PoolID != "" {
			return nil, conflict("", "Listener %s already has a default pool.", l.ID)
		}
		l.PoolID = nullable(p.ID)
	}
	p.Tags, s.pools = orEmpty(req.Tags), append(s.pools, p)
	return wrap("pool", p), s.balance(b)
}

func (s *Server) deletePool(_ *call, p *pool) error {
	s.pools.remove(p.ID)
	s.monitors.remove(string(p.MonitorID))
	s.members.drop(func(m *member) bool { return m.pool == p })
	for _, l := range s.listeners.where(func(l *listener) bool { return string(l.PoolID) == p.ID }) {
		l.PoolID = ""
	}
	return s.balance(p.owner)
}

func (s *Server) createMonitor(c *call) (any, error) {
	var req struct {
		monitorSpec
		Name   string
		Up     bool   `json:"admin_state_up"`
		PoolID string `json:"pool_id"`
		Tags   []string
	}
	if err := c.decode("healthmonitor", &req); err != nil {
		return nil, err
	}
	p, err := s.pools.find("Pool", req.PoolID)
	if err != nil {
		return nil, err
	}
	if req.Type == "HTTPS" {
		req.Path, req.Method, req.Codes = cmp.Or(req.Path, "/"), cmp.Or(req.Method, "GET"), cmp.Or(req.Codes, "200")
	}
	req.RetriesDown = cmp.Or(req.RetriesDown, 3)
	switch {
	case req.Type != "TCP" && req.Type != "HTTPS", req.Delay < 1, req.Timeout < 1, req.Retries < 1, max(req.Retries, req.RetriesDown) > 10:
		return nil, invalid("Invalid input for field/attribute type, delay, timeout or max_retries.")
	case req.Type == "TCP" && req.Path+req.Method+req.Codes != "":
		return nil, invalid("url_path, http_method and expected_codes are not valid options for health monitors of type TCP")
	case req.Type == "HTTPS" && !strings.HasPrefix(string(req.Path), "/"):
		return nil, invalid("Invalid input for field/attribute url_path.")
	case req.Type != "TCP" && p.owner.Provider == "ovn":
		return nil, fail(501, "", "Provider 'ovn' does not support a requested option: health monitor type %s", req.Type)
	case p.owner.mutable() != nil:
		return nil, p.owner.mutable()
	case p.MonitorID != "":
		return nil, conflict("", "This pool already has a health monitor")
	}
	m := &monitor{newPart(named{Name: req.Name}, p.owner), req.monitorSpec, []ref{p.ref}}
	m.Tags, p.MonitorID, s.monitors = orEmpty(req.Tags), nullable(m.ID), append(s.monitors, m)
	return wrap("healthmonitor", m), s.balance(p.owner)
}

func (s *Server) deleteMonitor(_ *call, m *monitor) error {
	s.monitors.remove(m.ID)
	for _, p := range s.pools.where(func(p *pool) bool { return string(p.MonitorID) == m.ID }) {
		p.MonitorID = ""
	}
	return s.balance(m.owner)
}
