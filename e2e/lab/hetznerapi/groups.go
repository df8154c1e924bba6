package hetznerapi

import (
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const (
	maxGroups    = 50
	maxGroupSize = 10
)

func (p *project) members(group int64) []int64 {
	ids := []int64{}
	for _, srv := range p.servers {
		if srv.group == group {
			ids = append(ids, srv.id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (p *project) viewGroup(g *record) schema.PlacementGroup {
	return schema.PlacementGroup{ID: g.id, Name: g.name, Labels: g.labels, Created: g.created, Type: "spread", Servers: p.members(g.id)}
}

func (s *Server) listGroups(c *call) (reply, error) {
	return list(s, c, "placement_groups", c.groups.sorted(), c.viewGroup)
}

func (s *Server) getGroup(c *call) (reply, error) {
	g, err := c.groups.find(c)
	if err != nil {
		return reply{}, err
	}
	return ok(schema.PlacementGroupGetResponse{PlacementGroup: c.viewGroup(g)})
}

func (s *Server) updateGroup(c *call) (reply, error) {
	if _, err := c.groups.update(c, nil); err != nil {
		return reply{}, err
	}
	return s.getGroup(c)
}

func (s *Server) createGroup(c *call) (reply, error) {
	var req schema.PlacementGroupCreateRequest
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	g, err := c.groups.draft(s.nextID(), req.Name, req.Labels)
	switch {
	case err != nil:
		return reply{}, err
	case req.Type != "spread":
		return reply{}, invalid("type", "must be spread")
	case len(c.groups) >= maxGroups:
		return reply{}, overLimit("placement_group_limit")
	}
	c.groups[g.id] = &g
	return created(schema.PlacementGroupCreateResponse{PlacementGroup: c.viewGroup(&g)})
}

func (s *Server) deleteGroup(c *call) (reply, error) {
	g, err := c.groups.find(c)
	if err != nil {
		return reply{}, err
	}
	for _, id := range c.members(g.id) {
		if s.refresh(c.project, c.servers[id]) {
			return reply{}, fail("resource_in_use", "placement group %d still has servers", g.id)
		}
	}
	return c.groups.remove(c)
}
