//go:build linux

package lab

import (
	"context"
	"errors"
	"strconv"

	"github.com/hk/hk/e2e/lab/hetznerapi"
	"github.com/hk/hk/e2e/lab/machine"
	"github.com/hk/hk/e2e/lab/network"
)

// hetznerBackend makes the simulated API's servers out of the lab's machines.
type hetznerBackend struct {
	fleet *machine.Fleet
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
		Cloud: &machine.Cloud{InstanceID: strconv.FormatInt(h.ID, 10), UserData: h.UserData},
	})
}

func (b hetznerBackend) PowerOn(ctx context.Context, name string) error {
	return b.fleet.Start(ctx, name)
}

func (b hetznerBackend) PowerOff(ctx context.Context, name string) error {
	return b.fleet.Stop(ctx, name)
}

func (b hetznerBackend) Running(name string) (running, exists bool) {
	info, err := b.fleet.Get(name)
	return info.Running, err == nil
}

func (b hetznerBackend) Destroy(ctx context.Context, name string) error {
	if err := b.fleet.Destroy(ctx, name); !errors.Is(err, machine.ErrNotFound) {
		return err
	}
	return nil
}

func (b hetznerBackend) Filter(name string, filtered bool, inbound []hetznerapi.Rule) error {
	rules := make([]network.Rule, len(inbound))
	for i, rule := range inbound {
		rules[i] = network.Rule(rule)
	}
	return b.fleet.Filter(context.Background(), name, filtered, rules)
}
