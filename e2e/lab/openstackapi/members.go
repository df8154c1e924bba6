package openstackapi

import (
	"cmp"
	"net/netip"
)

type memberSpec struct {
	Address  netip.Addr `json:"address"`
	Port     int        `json:"protocol_port"`
	SubnetID nullable   `json:"subnet_id"`
	Weight   *int       `json:"weight"`
	Backup   bool       `json:"backup"`
}

type member struct {
	part
	memberSpec
	pool *pool
}

type memberOrder struct {
	memberSpec
	Name string
	Up   bool `json:"admin_state_up"`
	Tags []string
}

func (s *Server) membersOf(p *pool) table[*member] {
	return s.members.where(func(m *member) bool { return m.pool == p })
}

// newMember makes a member that can join the others.
func (s *Server) newMember(p *pool, o memberOrder, others table[*member]) (*member, error) {
	switch {
	case !o.Address.IsValid() || o.Port < 1 || o.Port > 65535:
		return nil, invalid("Invalid input for field/attribute address or protocol_port.")
	case o.SubnetID != "" && !s.subnets.has(func(sub *subnet) bool { return sub.ID == string(o.SubnetID) }):
		return nil, invalid("Subnet %s not found.", o.SubnetID)
	case others.has(func(m *member) bool { return m.Port != o.Port }):
		return nil, invalid("In the lab, the members of a pool share one protocol_port.")
	case others.has(func(m *member) bool { return m.Address == o.Address }):
		return nil, conflict("", "Another member on this pool is already using ip %s on protocol_port %d", o.Address, o.Port)
	}
	m := &member{newPart(named{Name: o.Name}, p.owner), o.memberSpec, p}
	m.Tags, m.Weight = orEmpty(o.Tags), cmp.Or(o.Weight, new(1))
	return m, nil
}

func (s *Server) createMember(c *call, p *pool) (any, error) {
	var o memberOrder
	if err := cmp.Or(c.decode("member", &o), p.owner.mutable()); err != nil {
		return nil, err
	}
	m, err := s.newMember(p, o, s.membersOf(p))
	if err != nil {
		return nil, err
	}
	s.members = append(s.members, m)
	return wrap("member", m), s.balance(p.owner)
}

func (s *Server) replaceMembers(c *call, p *pool) (any, error) {
	var orders []memberOrder
	if err := cmp.Or(c.decode("members", &orders), p.owner.mutable()); err != nil {
		return nil, err
	}
	var all table[*member]
	for _, o := range orders {
		m, err := s.newMember(p, o, all)
		if err != nil {
			return nil, err
		}
		if old, ok := s.membersOf(p).first(func(old *member) bool { return old.Address == m.Address && old.Port == m.Port }); ok {
			m.ID, m.CreatedAt = old.ID, old.CreatedAt
		}
		all = append(all, m)
	}
	s.members.drop(func(m *member) bool { return m.pool == p })
	s.members = append(s.members, all...)
	return nil, s.balance(p.owner)
}

func (s *Server) deleteMember(c *call, p *pool) (any, error) {
	m, err := s.membersOf(p).find("Member", c.PathValue("member"))
	if err := cmp.Or(err, p.owner.mutable()); err != nil {
		return nil, err
	}
	s.members.remove(m.ID)
	return nil, s.balance(p.owner)
}
