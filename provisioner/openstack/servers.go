package openstack

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/hk/hk/provisioner"
)

// note sets one key of a server's metadata. It returns nil for a server that is gone.
func (p *Provider) note(ctx context.Context, id, key, value string) (*server, error) {
	found, err := p.ownServer(ctx, id)
	if found == nil || found.Metadata[key] == value {
		return found, err
	}
	return found, p.repeat(ctx, "mark server "+found.Name, func() error {
		return servers.UpdateMetadata(ctx, p.nova, id, servers.MetadataOpts{key: value}).Err
	})
}

// PublishHostKey implements provisioner.Provider.
func (p *Provider) PublishHostKey(ctx context.Context, machine provisioner.Machine, fingerprint string) error {
	found, err := p.note(ctx, machine.ID, keyHostKey, fingerprint)
	if err == nil && found == nil {
		return fmt.Errorf("publish the host key of %s: server %s no longer exists", machine.Node, machine.ID)
	}
	return err
}

// MarkEstablished implements provisioner.Provider. The mark goes on every server
// that can take one, and on each that is made later.
func (p *Provider) MarkEstablished(ctx context.Context) error {
	p.established.Store(true)
	s, err := p.survey(ctx)
	for _, server := range s.servers {
		if err == nil && (server.Status == "ACTIVE" || server.Status == "SHUTOFF") && !server.established() {
			_, err = p.note(ctx, server.ID, keyEstablished, "true")
		}
	}
	return err
}

// Withdraw implements provisioner.Provider.
func (p *Provider) Withdraw(ctx context.Context, id string) error {
	return p.setWithdrawn(ctx, id, "true")
}

// Reinstate implements provisioner.Provider.
func (p *Provider) Reinstate(ctx context.Context, id, _ string) error {
	return p.setWithdrawn(ctx, id, "")
}

func (p *Provider) setWithdrawn(ctx context.Context, id, value string) error {
	found, err := p.note(ctx, id, keyWithdrawn, value)
	if found == nil || err != nil {
		return err
	}
	return p.follow(ctx, *found)
}

// PowerCycle implements provisioner.Provider. A hard reboot also starts a server that is off or in ERROR.
func (p *Provider) PowerCycle(ctx context.Context, id string) error {
	found, err := p.ownServer(ctx, id)
	if found == nil {
		return cmp.Or(err, fmt.Errorf("server %s no longer exists", id))
	}
	return p.repeat(ctx, "power-cycle server "+found.Name, func() error {
		return servers.Reboot(ctx, p.nova, id, servers.RebootOpts{Type: servers.HardReboot}).Err
	})
}
