package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/hk/hk/provisioner"
)

// opening is one rule of a security group that lets traffic in.
type opening struct {
	protocol string
	from, to int
	source   netip.Prefix
}

func (o opening) String() string {
	return fmt.Sprintf("%s %d-%d from %s", o.protocol, o.from, o.to, o.source)
}

func (o opening) family() rules.RuleEtherType {
	if o.source.Addr().Is4() {
		return rules.EtherType4
	}
	return rules.EtherType6
}

func openings(wanted []provisioner.Rule) (all []opening) {
	for _, r := range wanted {
		for _, source := range r.Sources {
			if o := (opening{r.Protocol, r.FromPort, max(r.FromPort, r.ToPort), source.Masked()}); !slices.Contains(all, o) {
				all = append(all, o)
			}
		}
	}
	return all
}

// openingOf undoes Neutron's shorthands: no prefix is everywhere, and no ports are all.
func openingOf(r rules.SecGroupRule) opening {
	o := opening{protocol: strings.TrimPrefix(r.Protocol, "ipv6-"), from: r.PortRangeMin, to: r.PortRangeMax}
	if o.to == 0 && o.protocol != "icmp" {
		o.from, o.to = 1, 65535
	}
	everywhere := map[string]string{"IPv4": "0.0.0.0/0", "IPv6": "::/0"}[r.EtherType]
	if r.RemoteGroupID+r.RemoteAddressGroupID == "" {
		o.source, _ = netip.ParsePrefix(cmp.Or(r.RemoteIPPrefix, everywhere))
	}
	return o
}

// Rules for what goes out are the cloud's default, or the user's.
func inbound(g groups.SecGroup) []rules.SecGroupRule {
	return where(g.Rules, func(r rules.SecGroupRule) bool { return r.Direction == string(rules.DirIngress) })
}

func missing(g groups.SecGroup, wanted []provisioner.Rule) []opening {
	return where(openings(wanted), func(o opening) bool {
		return !slices.ContainsFunc(inbound(g), func(r rules.SecGroupRule) bool { return openingOf(r) == o })
	})
}

func surplus(g groups.SecGroup, wanted []provisioner.Rule) []rules.SecGroupRule {
	all := openings(wanted)
	return where(inbound(g), func(r rules.SecGroupRule) bool { return !slices.Contains(all, openingOf(r)) })
}

// wantedRules lets the balancers in from the whole subnet, where Octavia picks their addresses.
func (p *Provider) wantedRules(subnet netip.Prefix) []provisioner.Rule {
	wanted := slices.Clone(p.cluster.Firewall)
	for _, order := range p.cluster.Balancers {
		wanted = append(wanted, order.Rules(subnet)...)
	}
	return wanted
}

// setFirewall makes or repairs a security group. It opens before it closes.
func (p *Provider) setFirewall(ctx context.Context, name string, wanted []provisioner.Rule) (string, error) {
	g, err := ensure(ctx, p.api, "security group "+name, func() ([]groups.SecGroup, error) { return p.listFirewalls(ctx, name) }, func() (*groups.SecGroup, error) {
		return groups.Create(ctx, p.neutron, groups.CreateOpts{Name: name, Description: p.mark()}).Extract()
	})
	if err != nil {
		return "", err
	}
	for _, o := range missing(*g, wanted) {
		if err := p.repeat(ctx, "let in "+o.String(), func() error {
			err := rules.Create(ctx, p.neutron, rules.CreateOpts{
				SecGroupID: g.ID, Direction: rules.DirIngress, EtherType: o.family(), Protocol: rules.RuleProtocol(o.protocol),
				PortRangeMin: o.from, PortRangeMax: o.to, RemoteIPPrefix: o.source.String(),
			}).Err
			if strings.Contains(string(answer(err).Body), "SecurityGroupRuleExists") {
				return nil
			}
			return err
		}); err != nil {
			return "", err
		}
	}
	for _, r := range surplus(*g, wanted) {
		if err := p.remove(ctx, "the rule for "+openingOf(r).String(), func() error { return rules.Delete(ctx, p.neutron, r.ID).Err }); err != nil {
			return "", err
		}
	}
	return g.ID, nil
}

// putBehind gives a node's port a security group or takes it away, and leaves its others.
func (p *Provider) putBehind(ctx context.Context, node, group string, behind bool) error {
	return p.repeat(ctx, "set the security groups of "+node, func() error {
		found, err := p.listPorts(ctx, node)
		if len(found) == 0 || slices.Contains(found[0].SecurityGroups, group) == behind {
			return err
		}
		has := append([]string{}, where(found[0].SecurityGroups, func(id string) bool { return id != group })...)
		if behind {
			has = append(has, group)
		}
		return ports.Update(ctx, p.neutron, found[0].ID, ports.UpdateOpts{SecurityGroups: &has}).Err
	})
}

// sshRule is a second security group, since a port gets what any of its groups lets in.
func (p *Provider) sshRule(ctx context.Context) (string, error) {
	p.sshRuleMu.Lock()
	defer p.sshRuleMu.Unlock()
	return p.setFirewall(ctx, p.name("door"), p.cluster.TemporarySSH)
}

// AllowSSH implements provisioner.Provider.
func (p *Provider) AllowSSH(ctx context.Context, ids []string, open bool) error {
	sshRule := sync.OnceValues(func() (string, error) { return p.sshRule(ctx) })
	for _, id := range ids {
		found, err := p.ownServer(ctx, id)
		if err != nil {
			return err
		} else if found == nil {
			continue
		}
		group, err := sshRule()
		if err == nil {
			err = p.putBehind(ctx, found.node(), group, open)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
