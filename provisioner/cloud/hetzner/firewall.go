package hetzner

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/cloud/hetzner/config"
	tf "github.com/hk/hk/provisioner/terraform"
)

const (
	maxRules          = 50
	maxEffectiveRules = 500
	maxRuleSources    = 100
)

func (d *driver) firewallKind() cloud.Kind {
	return cloud.Handler[*hcloud.Firewall]{
		Name: "firewall", Stage: cloud.Shared, Also: cloud.Firewall | cloud.SSHRule | cloud.Search, Found: &d.firewalls,
		List: func(ctx context.Context) (_ []*hcloud.Firewall, err error) {
			page, order := selecting("")
			d.allFirewalls, err = d.client.Firewall.AllWithOpts(ctx, hcloud.FirewallListOpts{ListOpts: page, Sort: order})
			// The cluster's own comes first, so that it gets the mark.
			slices.SortStableFunc(d.allFirewalls, func(a, b *hcloud.Firewall) int { return cmp.Compare(keyOf(a), keyOf(b)) })
			return d.allFirewalls, err
		},
		Identify: func(f *hcloud.Firewall) cloud.Identity { return identify(f.ID, f.Name, f.Labels, keyOf(f)) },
		Check:    d.checkFirewall, Want: d.wantFirewalls, Delete: deleting(d.client.Firewall.Delete), HCL: d.writeFirewall,
		Mark: func(ctx context.Context, f *hcloud.Firewall) error {
			return failure(d.client.Firewall.Update(ctx, f, hcloud.FirewallUpdateOpts{Labels: withLabel(f.Labels, labelEstablished, "true")}))
		},
	}
}

func keyOf(f *hcloud.Firewall) string {
	if f.Labels[labelTemporarySSH] != "" {
		return cloud.SSHRuleKey
	}
	return ""
}

func (d *driver) firewall(key string) *hcloud.Firewall {
	return find(d.firewalls, func(f *hcloud.Firewall) bool { return keyOf(f) == key })
}

func (d *driver) managesFirewall() bool {
	return cmp.Or(d.config.Firewall.Mode, config.Managed) == config.Managed
}

// serversFirewall returns what new servers go behind, if anything.
func (d *driver) serversFirewall() *hcloud.Firewall {
	if d.managesFirewall() {
		return d.firewall("")
	}
	return find(d.allFirewalls, func(f *hcloud.Firewall) bool { return f.Name == d.config.Firewall.Name })
}

// source has no balancer on a private network, whose traffic a firewall does not see.
func (d *driver) source(order provisioner.BalancerOrder) netip.Prefix {
	if b := serving(d.balancers, order.Purpose); b != nil && d.config.Network == nil {
		return d.describeBalancer(b).Source
	}
	return netip.Prefix{}
}

func (d *driver) checkFirewall() error {
	own, rules := d.config.Firewall, d.Firewalls(cloud.Firewall, d.source)[""]
	switch f := d.serversFirewall(); {
	case d.managesFirewall():
		if encoded, sources := encodeRules(rules), len(cloud.Openings(rules...)); len(encoded) > maxRules || sources > maxEffectiveRules {
			return provisioner.Refusef("the cloud firewall would need %d rules with %d sources in all, and Hetzner allows %d and %d", len(encoded), sources, maxRules, maxEffectiveRules)
		}
	case f == nil && own.Name != "" && (own.Mode == config.Check || len(d.Orders) > 0):
		_, err := cloud.Pick("firewall named", own.Name, d.allFirewalls, func(f *hcloud.Firewall) (id, name string) { return f.Name, f.Name })
		return err
	case own.Mode == config.Check:
		if missing := cloud.Blocked(openings(f), rules); len(missing) > 0 {
			return provisioner.Refusef("firewall %s does not let in: %s", f.Name, strings.Join(missing, "; "))
		}
	}
	return nil
}

func (d *driver) wantFirewalls(stage cloud.Stage) (wanted []cloud.Wanted[*hcloud.Firewall]) {
	for key, rules := range d.Firewalls(stage, d.source) {
		form, what := hcloud.FirewallCreateOpts{Name: d.name(), Labels: d.labels(), Rules: encodeRules(rules)}, "the cloud firewall"
		if key != "" {
			form.Name, form.Labels[labelTemporarySSH], what = d.name(key), "true", "the temporary SSH rule"
		} else if !d.managesFirewall() {
			continue
		}
		w := cloud.Want[*hcloud.Firewall](key, what+" does not exist", func(ctx context.Context) error {
			result, _, err := d.client.Firewall.Create(ctx, form)
			return cmp.Or(err, d.wait(ctx, result.Actions...))
		})
		w.Diff = func(f *hcloud.Firewall) (changes []cloud.Change) {
			if differences := cloud.RuleChanges(openings(f), cloud.Openings(rules...)); differences != "" {
				changes = append(changes, cloud.Repair(func(ctx context.Context) error {
					actions, _, err := d.client.Firewall.SetRules(ctx, f, hcloud.FirewallSetRulesOpts{Rules: form.Rules})
					return cmp.Or(err, d.wait(ctx, actions...))
				}, "cloud firewall %s has other rules than the cluster's; %s", f.Name, differences))
			}
			outside := cloud.Where(d.servers, func(s server) bool {
				return key == "" && s.public() && !isBehind(s, f) && s.Status != hcloud.ServerStatusDeleting
			})
			var all sync.Once
			for _, s := range outside {
				changes = append(changes, cloud.Repair(func(ctx context.Context) (err error) {
					all.Do(func() { err = d.putBehind(ctx, f, outside, true) })
					return err
				}, "%s is not behind cloud firewall %s", s.Name, f.Name))
			}
			return changes
		}
		wanted = append(wanted, w)
	}
	return wanted
}

// isBehind asks both, since either may have been read before the change.
func isBehind(s server, f *hcloud.Firewall) bool {
	return f != nil && (slices.ContainsFunc(s.PublicNet.Firewalls, func(on *hcloud.ServerFirewallStatus) bool { return on.Firewall.ID == f.ID }) ||
		slices.ContainsFunc(f.AppliedTo, func(r hcloud.FirewallResource) bool { return r.Server != nil && r.Server.ID == s.ID }))
}

func (d *driver) AllowSSH(ctx context.Context, servers []server, open bool) error {
	return d.putBehind(ctx, d.firewall(cloud.SSHRuleKey), cloud.Where(servers, server.public), open)
}

// putBehind puts servers behind a firewall, or takes them out.
func (d *driver) putBehind(ctx context.Context, f *hcloud.Firewall, servers []server, behind bool) error {
	var resources []hcloud.FirewallResource
	for _, s := range servers {
		resources = append(resources, hcloud.FirewallResource{Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: s.ID}})
	}
	request := d.client.Firewall.RemoveResources
	if len(servers) == 0 {
		return nil
	} else if behind {
		request = d.client.Firewall.ApplyResources
	}
	actions, _, err := request(ctx, f, resources)
	if !hasCode(err, hcloud.ErrorCodeFirewallAlreadyApplied) && !hasCode(err, hcloud.ErrorCodeFirewallResourceNotFound) {
		return cmp.Or(err, d.wait(ctx, actions...))
	}
	// One server that needs nothing fails the request for all.
	for one := range slices.Chunk(servers, 1) {
		if len(servers) > 1 {
			if err := d.putBehind(ctx, f, one, behind); err != nil {
				return err
			}
		}
	}
	return nil
}

// encodeRules drops repeats, and splits a rule that has too many sources.
func encodeRules(rules []provisioner.Rule) (encoded []hcloud.FirewallRule) {
	for i, r := range rules {
		for part := range slices.Chunk(cloud.Without(cloud.Openings(r), cloud.Openings(rules[:i]...)), maxRuleSources) {
			rule := hcloud.FirewallRule{Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocol(r.Protocol), Description: &r.Name}
			if r.FromPort != 0 {
				rule.Port = new(part[0].Ports())
			}
			for _, o := range part {
				rule.SourceIPs = append(rule.SourceIPs, net.IPNet{IP: o.Source.Addr().AsSlice(), Mask: net.CIDRMask(o.Source.Bits(), o.Source.Addr().BitLen())})
			}
			encoded = append(encoded, rule)
		}
	}
	return encoded
}

// openings has a rule for what goes out under a protocol that no cluster wants, since one such rule blocks all else.
func openings(f *hcloud.Firewall) (all []cloud.Opening) {
	for _, r := range f.Rules {
		o := cloud.Opening{Protocol: string(r.Protocol)}
		if r.Protocol == hcloud.FirewallRuleProtocolTCP || r.Protocol == hcloud.FirewallRuleProtocolUDP {
			from, to, _ := strings.Cut(strings.Replace(*cmp.Or(r.Port, new("any")), "any", "1-65535", 1), "-")
			o.From, _ = strconv.Atoi(from)
			o.To, _ = strconv.Atoi(cmp.Or(to, from))
		}
		if r.Direction != hcloud.FirewallRuleDirectionIn {
			o.Protocol = "outgoing " + o.Protocol
			all = append(all, o)
		}
		for _, network := range r.SourceIPs {
			source, _ := netip.ParsePrefix(network.String())
			o.Source = source.Masked()
			all = append(all, o)
		}
	}
	return all
}

func (d *driver) firewallBlock() tf.Block {
	if d.config.Firewall.Name != "" {
		return tf.DataAddress("hcloud_firewall", d.Cluster.Name)
	} else if d.managesFirewall() {
		return tf.Address("hcloud_firewall", d.Cluster.Name)
	}
	return tf.Block{}
}

func (d *driver) writeFirewall(m *tf.Module) {
	if name := d.config.Firewall.Name; name != "" {
		m.Data("hcloud_firewall", d.Cluster.Name).Set("name", tf.Text(name))
	}
	if !d.managesFirewall() {
		return
	}
	firewall := d.resource(m, "hcloud_firewall", d.labels())
	allow := func(r provisioner.Rule, sources tf.Value) {
		rule := firewall.Nested("rule").Set("description", tf.Text(r.Name)).Set("direction", tf.Text("in")).Set("protocol", tf.Text(r.Protocol))
		if r.FromPort != 0 {
			rule.Set("port", tf.Text(cloud.Openings(r)[0].Ports()))
		}
		rule.Set("source_ips", sources)
	}
	for _, r := range d.Cluster.Firewall {
		var sources []string
		for _, o := range cloud.Openings(r) {
			sources = append(sources, o.Source.String())
		}
		allow(r, tf.Texts(sources...))
	}
	for _, order := range d.Cluster.Balancers {
		for _, r := range order.Rules(netip.PrefixFrom(netip.IPv4Unspecified(), 0)) {
			if d.config.Network == nil {
				allow(r, tf.List(tf.Call("format", tf.Text("%s/32"), tf.Address("hcloud_load_balancer", d.Cluster.Name, string(order.Purpose)).Ref("ipv4"))))
			}
		}
	}
}
