package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// Exposure puts a spec's access in the terms of firewalls.
func Exposure(a spec.Access) component.Exposure {
	return component.Exposure{SSH: a.SSHSources(), API: a.APISources()}
}

// Rules returns what reaches every node from outside, beyond SSH, WireGuard and the API.
func Rules(s *state.State) []provisioner.Rule {
	rules := s.Spec.Rules()
	for _, name := range slices.Sorted(maps.Keys(s.Catalogue)) {
		for _, port := range s.Catalogue[name].Ports {
			rules = append(rules, provisioner.Rule{Name: name, Protocol: "tcp", FromPort: port, ToPort: port, Sources: spec.Access{}.APISources()})
		}
	}
	return rules
}

// balancerRules lets the load balancers in to nodes. In the cloud, they do that themselves.
func balancerRules(s *state.State) (rules []provisioner.Rule) {
	for _, order := range s.Spec.Balancers() {
		existing, _ := s.Balancer(order.Purpose)
		rules = append(rules, order.Rules(existing.Source)...)
	}
	return rules
}

// admit changes who reaches the node from outside, once hk has proved that it still does.
func (p *planner) admit(t *track, wanted spec.Access, ready step) step {
	what := "SSH from " + names(wanted.SSHSources())
	if t.IsMaster() {
		what += ", and the API from " + names(wanted.APISources())
	}
	if t.Access.Equal(wanted) {
		if !p.Seen.Open[t.Name] {
			return ready
		}
		what = "the cloud's door to it was left open"
	}
	return p.add(t, graph.Step{Name: "access", Kind: Admit, Phases: []string{Network}, Changes: updates(what)}, ready, t.hostKey, p.prepared)
}

func names(sources []netip.Prefix) string {
	switch {
	case len(sources) == 0:
		return "the mesh alone"
	case slices.Equal(sources, spec.Access{}.SSHSources()):
		return "everywhere"
	}
	return strings.Trim(fmt.Sprint(sources), "[]")
}

// checkAccess refuses a new list of ranges that would shut the operator out.
func (p *planner) checkAccess() error {
	wanted, warned := p.State.Spec.Access, false
	for _, t := range where(p.tracks, func(t *track) bool { return p.answers(t) && !t.Access.Equal(wanted) && !t.Hidden() }) {
		if err := Admits(wanted, t.Name, t.facts); err != nil {
			return err
		}
		if from := caller(t.facts); t.IsMaster() && !warned && wanted.Mode != spec.Mesh && from.IsValid() && !within(from, wanted.APISources()) {
			p.warnf("access.api does not have your address, %s: reach the API with hk cluster tunnel", from)
			warned = true
		}
	}
	return nil
}

// Admits says why the access would shut out whoever read the node's facts, or returns nil.
func Admits(a spec.Access, name string, facts *node.Facts) error {
	if from := caller(facts); a.Mode != spec.Mesh && a.LimitsSSH() && from.IsValid() && !within(from, a.SSHSources()) {
		return fmt.Errorf("access.ssh would shut you out: %s sees you come from %s, which is not in %s", name, from, names(a.SSHSources()))
	}
	return nil
}

// caller returns the operator's address as the node sees it, outside the mesh. A node that hk reaches through another has none.
func caller(facts *node.Facts) netip.Addr {
	if facts.Mesh != nil {
		if i := slices.IndexFunc(facts.Mesh.Visits, func(v node.Visit) bool { return v.Address == facts.Caller }); i >= 0 {
			return facts.Mesh.Visits[i].From
		}
	}
	if slices.ContainsFunc(facts.Routes, func(r node.Route) bool { return r.Device == "wg0" && r.To.Contains(facts.Caller) }) {
		return netip.Addr{}
	}
	return facts.Caller
}

func within(address netip.Addr, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
}

// Welcome plans only that the nodes get their peers, for a guest that is new.
func Welcome(in Input) Plan {
	p := &planner{Input: in}
	for _, n := range in.State.Nodes {
		if facts := in.Seen.Facts[n.Name]; facts != nil && facts.Mesh != nil {
			p.add(&track{Node: n}, graph.Step{Name: "peers", Kind: Peers, Changes: updates("add this machine as a peer")})
		}
	}
	return Plan{Graph: p.graph}
}
