package hetzner

import (
	"context"
	"maps"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

// Prepare implements provisioner.Provider. Nothing that it makes is billed.
func (p *Provider) Prepare(ctx context.Context, orders []provisioner.Order) error {
	s, err := p.survey(ctx)
	if err != nil {
		return err
	}
	state, err := p.inspectFirewall(s)
	if err != nil {
		return err
	}
	firewall, err := p.repairFirewall(ctx, state)
	if err != nil || len(orders) == 0 {
		return err
	}
	if name := p.config.Firewall.Name; name != "" && firewall == nil {
		_, err := namedFirewall(s.allFirewalls, name)
		return err
	}
	if err := p.makeNetwork(ctx, s); err != nil {
		return err
	}
	placements, err := p.place(ctx, s, orders)
	if err != nil {
		return err
	}
	if _, err := p.renewKey(ctx, p.api, p.currentKey()); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.firewall = firewall
	maps.Copy(p.placements, placements)
	return nil
}

// mayExist is true of the errors that a create gets when an earlier attempt,
// whose reply was lost, has done the work.
func mayExist(err error) bool {
	return hcloud.IsError(err, hcloud.ErrorCodeUniquenessError, hcloud.ErrorCodeResourceLimitExceeded)
}
