package hetzner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

const maxUserData = 32 << 10

// Create implements provisioner.Provider. A server that the cluster already has
// is waited for, and powered on if it is off; its HostKey is then not the
// order's. One that Hetzner failed to make is deleted.
func (p *Provider) Create(ctx context.Context, order provisioner.Order, say func(string)) (provisioner.Machine, error) {
	a := p.api.telling(say)
	prices, err := p.loadPrices(ctx, a)
	if err != nil {
		return provisioner.Machine{}, err
	}
	var server *hcloud.Server
	if id := p.serverOf(order.Node); id != 0 {
		server, err = p.resume(ctx, a, id)
		if failed, is := errors.AsType[stillborn](err); is {
			a.say(fmt.Sprintf("ordering again, after: %v", failed))
			err = nil
		}
	}
	if server == nil && err == nil {
		server, err = p.order(ctx, a, order)
	}
	// It has its private address only once it has started.
	if err == nil && p.config.Network != nil && len(server.PrivateNet) == 0 {
		if server, err = a.server(ctx, server.ID); err == nil && (server == nil || len(server.PrivateNet) == 0) {
			err = fmt.Errorf("server %s has not joined the private network", order.Node)
		}
	}
	if err != nil {
		return provisioner.Machine{}, err
	}
	return p.machine(prices, server), nil
}

// order tries each planned location until one has room.
func (p *Provider) order(ctx context.Context, a api, order provisioner.Order) (*hcloud.Server, error) {
	opts, locations, err := p.orderForm(order)
	if err != nil {
		return nil, err
	}
	if order.Open && opts.PublicNet == nil {
		sshRule, err := p.readySSHRule(ctx)
		if err != nil {
			return nil, err
		}
		opts.Firewalls = append(opts.Firewalls, &hcloud.ServerCreateFirewall{Firewall: hcloud.Firewall{ID: sshRule.ID}})
	}
	if opts.PlacementGroup == nil {
		a.say("the project has no room for another placement group, so this server is in none")
	}
	for _, location := range locations {
		if err != nil {
			a.say(opts.Location.Name + " is sold out")
		}
		a.say(fmt.Sprintf("ordering a %s in %s", opts.ServerType.Name, location))
		opts.Location = &hcloud.Location{Name: location}
		var server *hcloud.Server
		if server, err = p.orderAt(ctx, a, opts); !soldOut(err) {
			return server, err
		}
	}
	return nil, fmt.Errorf("server type %s is sold out in %s; try later, or choose another type or location: %w",
		opts.ServerType.Name, strings.Join(locations, ", "), err)
}

func (p *Provider) orderForm(order provisioner.Order) (opts hcloud.ServerCreateOpts, locations []string, err error) {
	if len(order.UserData) > maxUserData {
		return opts, nil, provisioner.Refusef("the cloud-init data of %s is %d bytes, and Hetzner takes at most %d", order.Node, len(order.UserData), maxUserData)
	}
	labels := p.labels()
	labels[labelPool], labels[labelNode] = order.Pool, order.Node
	keys := map[string]string{labelHostKey: order.HostKey}
	if order.NextHostKey != "" {
		// Changing a label later would cost two requests a server.
		keys = map[string]string{labelFirstKey: order.HostKey, labelHostKey: order.NextHostKey}
	}
	for label, fingerprint := range keys {
		if fingerprint == "" {
			continue
		}
		if labels[label], err = hostKeyLabel(fingerprint); err != nil {
			return opts, nil, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	planned, quoted := p.plans[order.Node]
	place, prepared := p.placements[order.Node]
	if !quoted || !prepared {
		return opts, nil, fmt.Errorf("%s has no server, and no order for one was quoted and prepared", order.Node)
	}
	opts = hcloud.ServerCreateOpts{
		Name: order.Node, ServerType: planned.serverType, Image: planned.image,
		Labels: labels, UserData: order.UserData, PlacementGroup: place.group,
	}
	if p.network != nil {
		opts.Networks = []*hcloud.Network{p.network}
	}
	if p.pools[order.Pool].Private {
		opts.PublicNet = &hcloud.ServerCreatePublicNet{}
	} else if p.firewall != nil {
		opts.Firewalls = []*hcloud.ServerCreateFirewall{{Firewall: hcloud.Firewall{ID: p.firewall.ID}}}
	}
	return opts, planned.locations, nil
}

// orderAt cannot make a duplicate: every attempt has the node's name, and names
// are unique in a project.
func (p *Provider) orderAt(ctx context.Context, a api, opts hcloud.ServerCreateOpts) (*hcloud.Server, error) {
	key, sent := p.currentKey(), 0
	send := func() (hcloud.ServerCreateResult, error) {
		opts.SSHKeys = []*hcloud.SSHKey{key}
		return call(ctx, a, "create server "+opts.Name, func() (hcloud.ServerCreateResult, *hcloud.Response, error) {
			sent++
			return a.Server.Create(ctx, opts)
		})
	}
	result, err := send()
	if hcloud.IsError(err, hcloud.ErrorCodeInvalidInput, hcloud.ErrorCodeNotFound) {
		// A key that is shared with another cluster goes when that one is deleted.
		if renewed, keyErr := p.renewKey(ctx, a, key); keyErr == nil && renewed.ID != key.ID {
			key = renewed
			result, err = send()
		}
	}
	if err != nil {
		if ctx.Err() == nil && (sent > 1 || mayExist(err)) {
			return p.reclaim(ctx, a, opts.Name, err)
		}
		return nil, err
	}

	server := result.Server
	p.enrol(server)
	a.say(fmt.Sprintf("waiting for server %d to start", server.ID))
	err = p.actions.wait(ctx, a.say, append([]*hcloud.Action{result.Action}, result.NextActions...)...)
	if actionFailed(err) {
		return nil, p.discard(ctx, a, server, err)
	}
	if err != nil {
		return nil, fmt.Errorf("wait for server %s (id %d): %w", server.Name, server.ID, err)
	}
	// The reply had the address, so a request for each server can be saved.
	server.Status = hcloud.ServerStatusRunning
	return server, nil
}
