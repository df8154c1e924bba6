//go:build linux

package lab

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"

	"github.com/hk/hk/e2e/lab/balancer"
	"github.com/hk/hk/e2e/lab/hetznerapi"
	"github.com/hk/hk/e2e/lab/machine"
	"github.com/hk/hk/e2e/lab/network"
)

// hetznerBackend makes the simulated API's servers out of the lab's machines.
type hetznerBackend struct {
	machines
	// balancers is guarded by the API's own lock.
	balancers map[int64]*runningBalancer
}

func (b hetznerBackend) Reserve(name string) (hetznerapi.Addresses, error) {
	slot, err := b.fleet.Reserve(name)
	if err != nil {
		return hetznerapi.Addresses{}, err
	}
	return hetznerapi.Addresses{IPv4: slot.IPv4(), IPv6: slot.IPv6()}, nil
}

func (b hetznerBackend) Boot(ctx context.Context, h hetznerapi.Host) error {
	return b.fleet.Boot(ctx, machine.Config{
		Name: h.Name, Image: h.Image, AuthorizedKeys: h.AuthorizedKeys,
		Private: network.Attachment{Network: h.Network, Address: h.Private, Hidden: h.Hidden, IPv6Only: h.IPv6Only},
		Cloud:   &machine.Cloud{InstanceID: strconv.FormatInt(h.ID, 10), UserData: h.UserData},
	})
}

func (b hetznerBackend) Filter(name string, filtered bool, inbound []hetznerapi.Rule) error {
	rules := make([]network.Rule, len(inbound))
	for i, rule := range inbound {
		rules[i] = network.Rule(rule)
	}
	return b.fleet.Filter(context.Background(), name, filtered, rules)
}

func (b hetznerBackend) Network(id int64, addresses netip.Prefix, wayOut netip.Addr) error {
	return b.fleet.Network.SetPrivate(context.Background(), id, addresses, wayOut)
}

func (b hetznerBackend) Balance(id int64, wanted hetznerapi.Balancing) error {
	if b.balancers[id] == nil {
		b.balancers[id] = &runningBalancer{listeners: balancer.Listeners{}}
	}
	err := b.balancers[id].become(context.Background(), b.fleet.Network, wanted)
	if !wanted.Address.IsValid() {
		delete(b.balancers, id)
	}
	return err
}

// runningBalancer carries the traffic of one of the API's load balancers.
type runningBalancer struct {
	config          hetznerapi.Balancing
	public, private network.Presence
	listeners       balancer.Listeners
}

func (r *runningBalancer) become(ctx context.Context, lan *network.Network, wanted hetznerapi.Balancing) error {
	moved := wanted.Address != r.config.Address || wanted.Private != r.config.Private
	if r.config = wanted; moved {
		if err := r.move(ctx, lan); err != nil {
			return err
		}
	}
	public, private := r.public, r.private
	dial := func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
		if to.Addr().IsPrivate() && wanted.Private.IsValid() {
			return private.Dial(ctx, to)
		}
		return public.Dial(ctx, to)
	}
	var services []*balancer.Balancer
	for _, service := range wanted.Services {
		services = append(services, &balancer.Balancer{Service: service, Targets: wanted.Targets, Dial: dial})
	}
	return r.listeners.Become(ctx, services, public.Listen)
}

// move ends every service, and takes the addresses of config.
func (r *runningBalancer) move(ctx context.Context, lan *network.Network) error {
	err := errors.Join(r.listeners.Become(ctx, nil, nil), r.public.Leave(ctx), r.private.Leave(ctx))
	r.public, r.private = network.Presence{}, network.Presence{}
	if err == nil && r.config.Address.IsValid() {
		r.public, err = lan.Appear(ctx, 0, r.config.Address)
	}
	if err == nil && r.config.Private.IsValid() {
		r.private, err = lan.Appear(ctx, r.config.Network, r.config.Private)
	}
	return err
}
