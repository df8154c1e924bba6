package hetznerapi

import (
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const (
	maxFirewalls          = 50
	maxFirewallsPerServer = 5
)

var errPrivateOnly = fail("private_net_only_server", "the server has no public interface")

type firewall struct {
	record
	ruleSet
	targets targets
}

func (p *project) firewallsOf(srv *server) []*firewall {
	return slices.DeleteFunc(p.firewalls.sorted(), func(f *firewall) bool { return !f.targets.cover(srv) })
}

func (p *project) viewFirewall(f *firewall) schema.Firewall {
	v := schema.Firewall{
		ID: f.id, Name: f.name, Labels: f.labels, Created: f.created,
		Rules: orEmpty(f.rules), AppliedTo: []schema.FirewallResource{},
	}
	for _, t := range f.targets {
		v.AppliedTo = append(v.AppliedTo, t.view(p))
	}
	return v
}

func (s *Server) listFirewalls(c *call) (reply, error) {
	return list(s, c, "firewalls", c.firewalls.sorted(), c.viewFirewall)
}

func (s *Server) getFirewall(c *call) (reply, error) {
	f, err := c.firewalls.find(c)
	if err != nil {
		return reply{}, err
	}
	return ok(schema.FirewallGetResponse{Firewall: c.viewFirewall(f)})
}

func (s *Server) updateFirewall(c *call) (reply, error) {
	if _, err := c.firewalls.update(c, nil); err != nil {
		return reply{}, err
	}
	return s.getFirewall(c)
}

func (s *Server) createFirewall(c *call) (reply, error) {
	var req schema.FirewallCreateRequest
	err := c.decode(&req)
	if err != nil {
		return reply{}, err
	}
	f := &firewall{}
	if f.record, err = c.firewalls.draft(s.nextID(), req.Name, req.Labels); err != nil {
		return reply{}, err
	}
	if f.ruleSet, err = parseRules(req.Rules); err != nil {
		return reply{}, err
	}
	if len(c.firewalls) >= maxFirewalls {
		return reply{}, overLimit("firewall_limit")
	}
	if err := c.aim(f, req.ApplyTo); err != nil {
		return reply{}, err
	}
	c.firewalls[f.id] = f
	return created(schema.FirewallCreateResponse{Firewall: c.viewFirewall(f), Actions: s.enforce(c.project, f, "set_firewall_rules")})
}

func (s *Server) deleteFirewall(c *call) (reply, error) {
	s.refreshAll(c.project)
	f, err := c.firewalls.find(c)
	if err != nil {
		return reply{}, err
	}
	if len(f.targets) > 0 || s.faults.holdFirewall() {
		return reply{}, fail("resource_in_use", "firewall with ID %d is still in use", f.id)
	}
	return c.firewalls.remove(c)
}

// changeFirewall decodes a request, makes its change and enforces the outcome.
func changeFirewall[R any](s *Server, c *call, command string, change func(*firewall, R) error) (reply, error) {
	s.refreshAll(c.project)
	f, err := c.firewalls.find(c)
	if err != nil {
		return reply{}, err
	}
	var req R
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	if err := change(f, req); err != nil {
		return reply{}, err
	}
	return created(schema.ActionListResponse{Actions: s.enforce(c.project, f, command)})
}

func (s *Server) setRules(c *call) (reply, error) {
	return changeFirewall(s, c, "set_firewall_rules", func(f *firewall, req schema.FirewallActionSetRulesRequest) error {
		rules, err := parseRules(req.Rules)
		if err == nil {
			f.ruleSet = rules
		}
		return err
	})
}

func (s *Server) applyFirewall(c *call) (reply, error) {
	return changeFirewall(s, c, "apply_firewall", func(f *firewall, req schema.FirewallActionApplyToResourcesRequest) error {
		return c.aim(f, req.ApplyTo)
	})
}

func (s *Server) removeFirewall(c *call) (reply, error) {
	return changeFirewall(s, c, "remove_firewall", func(f *firewall, req schema.FirewallActionRemoveFromResourcesRequest) error {
		left := f.targets
		for _, r := range req.RemoveFrom {
			t, err := parseTarget(c.project, "remove_from", r)
			switch {
			case err != nil:
				return err
			case left.has(t):
				left = left.without(t)
			case t.server != 0 && left.cover(c.servers[t.server]):
				return fail("firewall_managed_by_label_selector", "firewall is applied through a label selector")
			default:
				return fail("firewall_resource_not_found", "firewall is not applied to the resource")
			}
		}
		f.targets = left
		return nil
	})
}

// aim adds all of the resources to a firewall's targets, or none.
func (p *project) aim(f *firewall, resources []schema.FirewallResource) error {
	next := slices.Clone(f.targets)
	for _, r := range resources {
		t, err := parseTarget(p, "apply_to", r)
		if err != nil {
			return err
		}
		if t.server != 0 && p.servers[t.server].host.Hidden {
			return errPrivateOnly
		} else if next.has(t) {
			return fail("firewall_already_applied", "firewall is already applied to the resource")
		}
		next = append(next, t)
	}
	for _, srv := range p.servers {
		if next.cover(srv) && !f.targets.cover(srv) && len(p.firewallsOf(srv)) >= maxFirewallsPerServer {
			return overLimit("firewalls_per_server_limit")
		}
	}
	f.targets = next
	return nil
}
