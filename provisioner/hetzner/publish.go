package hetzner

import (
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

// PublishHostKey implements provisioner.Provider.
func (p *Provider) PublishHostKey(ctx context.Context, machine provisioner.Machine, fingerprint string) error {
	id, err := parseID(machine.ID)
	if err != nil {
		return err
	}
	value, err := hostKeyLabel(fingerprint)
	if err != nil {
		return err
	}
	if seen := p.enrolled(id); seen != nil && seen.Labels[labelHostKey] == value {
		return nil
	}
	p.relabelling.RLock()
	defer p.relabelling.RUnlock()
	// Its labels are read afresh, to keep any that somebody else has added.
	server, err := p.api.server(ctx, id)
	switch {
	case err != nil:
		return err
	case server == nil:
		return fmt.Errorf("publish the host key of %s: server %d no longer exists", machine.Node, id)
	case !p.owns(server.Labels):
		return p.notOurs(server)
	case server.Labels[labelHostKey] == value:
		return nil
	}
	return p.labelServer(ctx, server, labelHostKey, value)
}

// MarkEstablished implements provisioner.Provider. The mark goes on the managed
// firewall and on a placement group, which outlive every server. A cluster that
// has neither has it on its servers.
func (p *Provider) MarkEstablished(ctx context.Context) error {
	p.established.Store(true)
	p.relabelling.Lock()
	defer p.relabelling.Unlock()
	s, err := p.survey(ctx)
	if err != nil {
		return err
	}
	if len(s.firewalls) > 0 && s.firewalls[0].Labels[labelEstablished] == "" {
		f := s.firewalls[0]
		if _, err := call(ctx, p.api, "label firewall "+f.Name, func() (*hcloud.Firewall, *hcloud.Response, error) {
			return p.api.Firewall.Update(ctx, f, hcloud.FirewallUpdateOpts{Labels: withLabel(f.Labels, labelEstablished, "true")})
		}); err != nil {
			return err
		}
	}
	if len(s.groups) > 0 && s.groups[0].Labels[labelEstablished] == "" {
		g := s.groups[0]
		if _, err := call(ctx, p.api, "label placement group "+g.Name, func() (*hcloud.PlacementGroup, *hcloud.Response, error) {
			return p.api.PlacementGroup.Update(ctx, g, hcloud.PlacementGroupUpdateOpts{Labels: withLabel(g.Labels, labelEstablished, "true")})
		}); err != nil {
			return err
		}
	}
	if len(s.firewalls)+len(s.groups) > 0 {
		return nil
	}
	for _, server := range s.servers {
		if server.Labels[labelEstablished] == "" {
			if err := p.labelServer(ctx, server, labelEstablished, "true"); err != nil {
				return err
			}
		}
	}
	return nil
}

// setLabel reads a server's labels afresh, to keep any that somebody else has added. A server that is gone is no error.
func (p *Provider) setLabel(ctx context.Context, machineID, key, value string) error {
	id, err := parseID(machineID)
	if err != nil {
		return err
	}
	p.relabelling.RLock()
	defer p.relabelling.RUnlock()
	switch server, err := p.api.server(ctx, id); {
	case server == nil:
		return err
	case !p.owns(server.Labels):
		return p.notOurs(server)
	case server.Labels[key] == value:
		return nil
	default:
		return p.labelServer(ctx, server, key, value)
	}
}

func (p *Provider) labelServer(ctx context.Context, server *hcloud.Server, key, value string) error {
	labelled, err := call(ctx, p.api, "label server "+server.Name, func() (*hcloud.Server, *hcloud.Response, error) {
		return p.api.Server.Update(ctx, server, hcloud.ServerUpdateOpts{Labels: withLabel(server.Labels, key, value)})
	})
	if err == nil {
		p.enrol(labelled)
	}
	return err
}
