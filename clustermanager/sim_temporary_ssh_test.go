package clustermanager

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/provisioner"
)

// simOperator is where hk's connections come from.
const simOperator = "198.51.100.7"

// admits reports whether the cloud's firewall leaves hk any way in to a machine.
func (w *world) admits(m *machine) bool {
	isOperator := func(peer string) bool { return !strings.Contains(peer, ",") }
	return m.ID == "" || !w.closed || m.Open || slices.ContainsFunc(slices.Collect(maps.Values(m.peers)), isOperator)
}

// closes reports whether the cluster's firewall has no rule for SSH.
func (c simCloud) closes() bool {
	return !slices.ContainsFunc(c.cluster.Firewall, func(r provisioner.Rule) bool { return r.FromPort == 22 })
}

func (c simCloud) AllowSSH(_ context.Context, ids []string, open bool) error {
	defer c.visit()()
	for _, id := range ids {
		if m := c.server(id); m != nil && m.Open != open {
			m.Open = open
			c.did(m.Node, "has its temporary SSH rule changed")
		}
	}
	return nil
}

func (c simCloud) PowerCycle(_ context.Context, id string) error {
	defer c.visit()()
	m := c.server(id)
	m.Running, m.boots, m.upAt = true, m.boots+1, time.Now().Add(time.Second)
	c.did(m.Node, "is power-cycled")
	return nil
}

// trial has no model of the rules, since the only operator always gets in.
func (s *script) trial() error {
	if s.Vars["table"] == "" {
		return s.done("keeps its firewall")
	}
	return s.done("tries a firewall")
}
