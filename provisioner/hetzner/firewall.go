package hetzner

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

const (
	modeManaged = "managed"
	modeCheck   = "check"
	modeIgnore  = "ignore"
)

// firewallState is the cloud firewall against what the cluster wants. Only a
// managed one can have anything to repair.
type firewallState struct {
	// current is what new servers go behind. It is nil if there is none.
	current *hcloud.Firewall
	rules   []hcloud.FirewallRule

	missing    bool
	wrongRules bool
	outside    []*hcloud.Server
}

func (p *Provider) inspectFirewall(s survey) (firewallState, error) {
	config := p.config.Firewall
	switch mode := cmp.Or(config.Mode, modeManaged); {
	case mode == modeManaged && config.Name == "":
		return p.inspectManaged(s)
	case mode == modeCheck && config.Name != "":
		f, err := namedFirewall(s.allFirewalls, config.Name)
		if err != nil {
			return firewallState{}, err
		}
		if missing := blocked(f.Rules, p.wantedRules(s)); len(missing) > 0 {
			return firewallState{}, provisioner.Refusef("firewall %s does not let in: %s", f.Name, strings.Join(missing, "; "))
		}
		return firewallState{current: f}, nil
	case mode == modeIgnore:
		// Its absence matters only to an order, and Quote refuses that.
		f, _ := namedFirewall(s.allFirewalls, config.Name)
		return firewallState{current: f}, nil
	}
	return firewallState{}, provisioner.Refusef("hetzner.firewall: mode must be managed (without a name), check (with one) or ignore")
}

func namedFirewall(all []*hcloud.Firewall, name string) (*hcloud.Firewall, error) {
	var names []string
	for _, f := range all {
		if f.Name == name {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return nil, provisioner.Refusef("this Hetzner project has no firewall named %q; it has: %s", name, provisioner.Choices(names))
}

func (p *Provider) inspectManaged(s survey) (firewallState, error) {
	rules, err := encodeRules(p.wantedRules(s))
	if err != nil {
		return firewallState{}, err
	}
	state := firewallState{rules: rules, missing: len(s.firewalls) == 0}
	if !state.missing {
		state.current = s.firewalls[0]
		state.wrongRules = !sameRules(state.current.Rules, rules)
	}
	for _, server := range s.servers {
		if (state.missing || !isBehind(server, state.current)) && server.Status != hcloud.ServerStatusDeleting && isPublic(server) {
			state.outside = append(state.outside, server)
		}
	}
	return state, nil
}

// wantedRules adds the balancers' own. A firewall does not see a private network's traffic.
func (p *Provider) wantedRules(s survey) []provisioner.Rule {
	rules := slices.Clone(p.cluster.Firewall)
	for _, order := range p.cluster.Balancers {
		if b := serving(s.balancers, order.Purpose); b != nil && p.config.Network == nil {
			rules = append(rules, order.Rules(netip.PrefixFrom(addressOf(b.PublicNet.IPv4.IP), 32))...)
		}
	}
	return rules
}

// isPublic reports whether the server has an interface that a firewall can be put on.
func isPublic(s *hcloud.Server) bool { return !s.PublicNet.IPv4.IsUnspecified() }

func isBehind(server *hcloud.Server, f *hcloud.Firewall) bool {
	return slices.ContainsFunc(server.PublicNet.Firewalls, func(on *hcloud.ServerFirewallStatus) bool { return on.Firewall.ID == f.ID })
}

func (f firewallState) drift() []string {
	if f.missing {
		return []string{"the cloud firewall does not exist"}
	}
	var drift []string
	if f.wrongRules {
		drift = append(drift, fmt.Sprintf("cloud firewall %s has other rules than the cluster's%s", f.current.Name, ruleChanges(f.current.Rules, f.rules)))
	}
	for _, server := range f.outside {
		drift = append(drift, fmt.Sprintf("%s is not behind cloud firewall %s", server.Name, f.current.Name))
	}
	return drift
}

// repairFirewall returns the firewall that new servers go behind, if any.
func (p *Provider) repairFirewall(ctx context.Context, state firewallState) (f *hcloud.Firewall, err error) {
	if f = state.current; state.missing {
		if f, err = p.createFirewall(ctx, p.sharedName(), p.labels(), state.rules); err != nil {
			return nil, err
		}
	}
	if state.wrongRules {
		if err := p.setRules(ctx, f, state.rules); err != nil {
			return nil, err
		}
	}
	return f, p.putBehind(ctx, f, state.outside, true)
}

func (p *Provider) setRules(ctx context.Context, f *hcloud.Firewall, rules []hcloud.FirewallRule) error {
	return p.act(ctx, "set the rules of firewall "+f.Name, func() ([]*hcloud.Action, *hcloud.Response, error) {
		return p.api.Firewall.SetRules(ctx, f, hcloud.FirewallSetRulesOpts{Rules: rules})
	})
}

func (p *Provider) createFirewall(ctx context.Context, name string, labels map[string]string, rules []hcloud.FirewallRule) (*hcloud.Firewall, error) {
	result, err := call(ctx, p.api, "create firewall "+name, func() (hcloud.FirewallCreateResult, *hcloud.Response, error) {
		return p.api.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: name, Labels: labels, Rules: rules})
	})
	if err == nil {
		return result.Firewall, p.actions.wait(ctx, p.api.say, result.Actions...)
	}
	if mayExist(err) {
		found, listErr := p.api.firewalls(ctx, labelID+"="+p.cluster.ID)
		if f, missing := namedFirewall(found, name); listErr == nil && missing == nil {
			return f, nil
		}
	}
	return nil, err
}

// putBehind puts servers behind a firewall, or takes them out.
func (p *Provider) putBehind(ctx context.Context, f *hcloud.Firewall, servers []*hcloud.Server, behind bool) error {
	if len(servers) == 0 {
		return nil
	}
	resources := make([]hcloud.FirewallResource, len(servers))
	for i, s := range servers {
		resources[i] = hcloud.FirewallResource{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: s.ID}}
	}
	what, request := "put servers behind firewall ", p.api.Firewall.ApplyResources
	if !behind {
		what, request = "take servers out of firewall ", p.api.Firewall.RemoveResources
	}
	err := p.act(ctx, what+f.Name, func() ([]*hcloud.Action, *hcloud.Response, error) { return request(ctx, f, resources) })
	if !hcloud.IsError(err, hcloud.ErrorCodeFirewallAlreadyApplied, hcloud.ErrorCodeFirewallResourceNotFound) {
		return err
	}
	if len(servers) == 1 {
		return nil
	}
	// One server that needs nothing fails the request for all.
	for one := range slices.Chunk(servers, 1) {
		if err := p.putBehind(ctx, f, one, behind); err != nil {
			return err
		}
	}
	return nil
}

// actOnce is act for a request that starts one action.
func (p *Provider) actOnce(ctx context.Context, what string, request func() (*hcloud.Action, *hcloud.Response, error)) error {
	return p.act(ctx, what, func() ([]*hcloud.Action, *hcloud.Response, error) {
		action, resp, err := request()
		return []*hcloud.Action{action}, resp, err
	})
}

// act sends a request, and waits for the actions that it starts.
func (p *Provider) act(ctx context.Context, what string, request func() ([]*hcloud.Action, *hcloud.Response, error)) error {
	actions, err := call(ctx, p.api, what, request)
	if err != nil {
		return err
	}
	if err := p.actions.wait(ctx, p.api.say, actions...); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}
