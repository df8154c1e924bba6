package hetznerapi

import (
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const (
	maxRules          = 50
	maxEffectiveRules = 500
	maxRuleAddresses  = 100
)

// ruleSet is a firewall's rules, as shown and as enforced. Outbound rules are
// kept and shown, but not enforced.
type ruleSet struct {
	rules   []schema.FirewallRule
	inbound []Rule
}

func parseRules(requested []schema.FirewallRuleRequest) (ruleSet, error) {
	var set ruleSet
	effective := 0
	for _, req := range requested {
		rule, err := parseRule(req)
		if err != nil {
			return set, err
		}
		effective += len(rule.Sources)
		shown := schema.FirewallRule{
			Direction: req.Direction, Protocol: req.Protocol, Port: req.Port, Description: req.Description,
			SourceIPs: []string{}, DestinationIPs: []string{},
		}
		addresses := &shown.DestinationIPs
		if req.Direction == "in" {
			addresses, set.inbound = &shown.SourceIPs, append(set.inbound, rule)
		}
		for _, prefix := range rule.Sources {
			*addresses = append(*addresses, prefix.String())
		}
		set.rules = append(set.rules, shown)
	}
	if len(requested) > maxRules || effective > maxEffectiveRules {
		return set, invalid("rules", "at most %d rules, and %d effective rules", maxRules, maxEffectiveRules)
	}
	return set, nil
}

func parseRule(req schema.FirewallRuleRequest) (Rule, error) {
	rule := Rule{Protocol: req.Protocol}
	addresses, misplaced := req.SourceIPs, req.DestinationIPs
	if req.Direction == "out" {
		addresses, misplaced = misplaced, addresses
	}
	hasPorts := req.Protocol == "tcp" || req.Protocol == "udp"
	switch {
	case req.Direction != "in" && req.Direction != "out":
		return rule, invalid("rules", "direction must be in or out")
	case !hasPorts && !slices.Contains([]string{"icmp", "esp", "gre"}, req.Protocol):
		return rule, invalid("rules", "unknown protocol %q", req.Protocol)
	case hasPorts != (req.Port != nil):
		return rule, invalid("rules", "tcp and udp need a port, and no other protocol takes one")
	case len(addresses) == 0 || len(addresses) > maxRuleAddresses || len(misplaced) > 0:
		return rule, invalid("rules", "needs 1 to %d source_ips (in) or destination_ips (out)", maxRuleAddresses)
	case req.Description != nil && len(*req.Description) > 255:
		return rule, invalid("rules", "description is too long")
	}
	for _, text := range addresses {
		prefix, err := netip.ParsePrefix(text)
		if err != nil || prefix != prefix.Masked() {
			return rule, invalid("rules", "%q is not a CIDR block with empty host bits", text)
		}
		rule.Sources = append(rule.Sources, prefix)
	}
	var err error
	if hasPorts {
		rule.FromPort, rule.ToPort, err = parsePorts(*req.Port)
	}
	return rule, err
}

func parsePorts(text string) (from, to int, err error) {
	if text == "any" {
		return 1, 65535, nil
	}
	low, high, isRange := strings.Cut(text, "-")
	if !isRange {
		high = low
	}
	from, errFrom := strconv.Atoi(low)
	to, errTo := strconv.Atoi(high)
	if errFrom != nil || errTo != nil || from < 1 || from > to || to > 65535 {
		return 0, 0, invalid("rules", "%q is not a port or a range of ports", text)
	}
	return from, to, nil
}

// filter is the sum of a server's firewalls.
type filter struct {
	filtered bool
	inbound  []Rule
}

// refilter tells the backend, if what may reach a server has changed.
func (s *Server) refilter(p *project, srv *server) error {
	next := &filter{}
	for _, f := range p.firewallsOf(srv) {
		next.filtered, next.inbound = true, append(next.inbound, f.inbound...)
	}
	if srv.status == "deleting" || reflect.DeepEqual(next, srv.filter) {
		return nil
	}
	if err := s.backend.Filter(srv.host.Name, next.filtered, next.inbound); err != nil {
		return err
	}
	srv.filter = next
	return nil
}

// enforce brings every server in line after a change to f.
func (s *Server) enforce(p *project, f *firewall, command string) []schema.Action {
	var outcome error
	for _, srv := range p.servers {
		outcome = errors.Join(outcome, s.refilter(p, srv))
	}
	return []schema.Action{s.formality(p, command, "firewall", f.id, outcome)}
}
