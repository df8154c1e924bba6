package hetzner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// PowerCycle implements provisioner.Provider.
func (p *Provider) PowerCycle(ctx context.Context, machineID string) error {
	id, err := parseID(machineID)
	if err != nil {
		return err
	}
	server, err := p.api.server(ctx, id)
	if server == nil {
		return cmp.Or(err, fmt.Errorf("server %d no longer exists", id))
	} else if !p.owns(server.Labels) {
		return p.notOurs(server)
	}
	request := p.api.Server.Reset
	if server.Status == hcloud.ServerStatusOff {
		request = p.api.Server.Poweron
	}
	return p.actOnce(ctx, "power-cycle server "+server.Name, func() (*hcloud.Action, *hcloud.Response, error) { return request(ctx, server) })
}
