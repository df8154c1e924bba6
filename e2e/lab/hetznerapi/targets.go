package hetznerapi

import (
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// target is what a firewall or a load balancer is aimed at: one server, or all
// that a label selector matches.
type target struct {
	server   int64
	selector string
	parsed   selector
}

type targets []target

// parseTarget reads the shape that firewalls and load balancers share.
func parseTarget(p *project, field string, r schema.FirewallResource) (target, error) {
	switch {
	case r.Type == "server" && r.Server != nil:
		if p.servers[r.Server.ID] == nil {
			return target{}, fail("firewall_resource_not_found", "server %d not found", r.Server.ID)
		}
		return target{server: r.Server.ID}, nil
	case r.Type == "label_selector" && r.LabelSelector != nil && r.LabelSelector.Selector != "":
		parsed, err := parseSelector(r.LabelSelector.Selector)
		return target{selector: r.LabelSelector.Selector, parsed: parsed}, err
	}
	return target{}, invalid(field, "must be a server or a label selector")
}

func (t target) is(other target) bool {
	return t.server == other.server && t.selector == other.selector
}

func (t target) covers(srv *server) bool {
	return t.server == srv.id || t.selector != "" && t.parsed.matches(srv.labels)
}

func (ts targets) cover(srv *server) bool {
	return slices.ContainsFunc(ts, func(t target) bool { return t.covers(srv) })
}

func (ts targets) has(t target) bool { return slices.ContainsFunc(ts, t.is) }

func (ts targets) without(t target) targets { return slices.DeleteFunc(slices.Clone(ts), t.is) }

func (t target) view(p *project) schema.FirewallResource {
	if t.selector == "" {
		return schema.FirewallResource{Type: "server", Server: &schema.FirewallResourceServer{ID: t.server}}
	}
	v := schema.FirewallResource{Type: "label_selector", LabelSelector: &schema.FirewallResourceLabelSelector{Selector: t.selector}}
	for _, srv := range p.servers.sorted() {
		if t.covers(srv) {
			v.AppliedToResources = append(v.AppliedToResources, target{server: srv.id}.view(p))
		}
	}
	return v
}
