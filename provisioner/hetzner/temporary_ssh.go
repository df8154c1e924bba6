package hetzner

import (
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

func isSSHRule(f *hcloud.Firewall) bool { return f.Labels[labelTemporarySSH] != "" }

// AllowSSH implements provisioner.Provider. The temporary SSH rule is a second firewall, since a
// server gets what any of its firewalls lets in.
func (p *Provider) AllowSSH(ctx context.Context, ids []string, open bool) error {
	var servers []*hcloud.Server
	for _, text := range ids {
		server, err := p.ownServer(ctx, text)
		if err != nil {
			return err
		} else if server != nil && isPublic(server) {
			servers = append(servers, server)
		}
	}
	if len(servers) == 0 {
		return nil
	}
	sshRule, err := p.readySSHRule(ctx)
	if err != nil {
		return err
	}
	return p.putBehind(ctx, sshRule, servers, open)
}

// readySSHRule returns the temporary SSH rule, which it makes or repairs the first time.
func (p *Provider) readySSHRule(ctx context.Context) (*hcloud.Firewall, error) {
	p.sshRuleMu.Lock()
	defer p.sshRuleMu.Unlock()
	if p.sshRule != nil {
		return p.sshRule, nil
	}
	rules, err := encodeRules(p.cluster.TemporarySSH)
	if err != nil {
		return nil, err
	}
	found, err := p.api.firewalls(ctx, labelID+"="+p.cluster.ID+","+labelTemporarySSH)
	var sshRule *hcloud.Firewall
	if err == nil && len(found) == 0 {
		sshRule, err = p.createFirewall(ctx, p.sharedName("door"), withLabel(p.labels(), labelTemporarySSH, "true"), rules)
	} else if err == nil {
		if sshRule = found[0]; !sameRules(sshRule.Rules, rules) {
			err = p.setRules(ctx, sshRule, rules)
		}
	}
	if err == nil {
		p.sshRule = sshRule
	}
	return sshRule, err
}
