package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"

	"github.com/hk/hk/provisioner"
)

var errNoOctavia = provisioner.Refusef("this OpenStack has no Octavia, so it cannot make a load balancer")

func (p *Provider) describeBalancers(s survey, g ground) (described []provisioner.Balancer) {
	for _, b := range s.balancers {
		address := s.outside(b.VipPortID)
		if p.config.Network.Direct {
			address, _ = netip.ParseAddr(b.VipAddress)
		}
		if address.IsValid() {
			described = append(described, provisioner.Balancer{Purpose: provisioner.Purpose(strings.TrimPrefix(b.Name, p.name(""))), ID: b.ID, Address: address, Source: g.addresses})
		}
	}
	return described
}

// balancerChores returns what can be done now. What builds on that shows once it is done.
func (p *Provider) balancerChores(ctx context.Context, s survey, g ground) (chores []provisioner.Chore, err error) {
	unwanted := s.balancers
	for _, order := range p.cluster.Balancers {
		name := p.name(string(order.Purpose))
		b := first(s.balancers, func(b loadbalancers.LoadBalancer) bool { return b.Name == name })
		unwanted = where(unwanted, func(other loadbalancers.LoadBalancer) bool { return b == nil || other.ID != b.ID })
		switch {
		case b == nil:
			chores = append(chores, provisioner.Chore{Change: provisioner.Change{What: "load balancer for " + string(order.Purpose), Makes: true}, Do: func(ctx context.Context) error { return p.createBalancer(ctx, name, g) }})
			continue
		case b.ProvisioningStatus == "ERROR":
			chores = append(chores, provisioner.Chore{Change: provisioner.Change{What: "load balancer " + name + " is in ERROR: make it again, with its floating IP", Interrupts: true},
				Do: func(ctx context.Context) error { return p.deleteBalancer(ctx, *b) }})
			continue
		case !p.config.Network.Direct && !s.outside(b.VipPortID).IsValid():
			chores = append(chores, mend(func(ctx context.Context) error { _, err := p.float(ctx, name, b.VipPortID, ""); return err }, "load balancer %s has no floating IP", name))
		}
		parts, err := p.readParts(ctx, *b)
		if err != nil {
			return nil, err
		}
		chores = append(chores, parts.mending(order, p.targets(s, order), g.subnet)...)
	}
	for _, b := range unwanted {
		chores = append(chores, provisioner.Chore{Change: provisioner.Change{What: "load balancer " + b.Name + ": delete it, with its address", Removes: true}, Do: func(ctx context.Context) error {
			if err := p.deleteBalancer(ctx, b); err != nil {
				return err
			}
			return p.release(ctx, b.Name)
		}})
	}
	return chores, nil
}

// targets returns the addresses of the order's servers.
func (p *Provider) targets(s survey, order provisioner.BalancerOrder) (addresses []string) {
	for _, server := range s.servers {
		if address := inside(s.port(server.node())); address.IsValid() && server.Metadata[keyWithdrawn] == "" && slices.Contains(order.Pools, server.Metadata[keyPool]) {
			addresses = append(addresses, address.String())
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (p *Provider) createBalancer(ctx context.Context, name string, g ground) error {
	if p.octavia == nil {
		return errNoOctavia
	}
	made, err := ensure(ctx, p.api, "load balancer "+name, func() ([]loadbalancers.LoadBalancer, error) { return p.listBalancers(ctx, name) }, func() (*loadbalancers.LoadBalancer, error) {
		return loadbalancers.Create(ctx, p.octavia, loadbalancers.CreateOpts{Name: name, Description: p.mark(), VipSubnetID: g.subnet}).Extract()
	})
	if err != nil {
		return err
	}
	status, err := p.settled(ctx, *made)
	if status == "ERROR" {
		return errors.Join(fmt.Errorf("load balancer %s ended in ERROR, and is deleted", name), p.deleteBalancer(ctx, *made))
	}
	return err
}

// settled waits out a change, during which Octavia takes no other, and returns the status after it.
func (p *Provider) settled(ctx context.Context, b loadbalancers.LoadBalancer) (status string, err error) {
	err = p.await(ctx, "load balancer "+b.Name, func() (bool, error) {
		now, err := loadbalancers.Get(ctx, p.octavia, b.ID).Extract()
		if status = "DELETED"; err != nil {
			return true, unlessMissing(err)
		}
		status = now.ProvisioningStatus
		return !strings.HasPrefix(status, "PENDING"), nil
	})
	return status, err
}

func (p *Provider) deleteBalancer(ctx context.Context, b loadbalancers.LoadBalancer) error {
	if _, err := p.settled(ctx, b); err != nil {
		return err
	}
	if err := p.remove(ctx, "load balancer "+b.Name, func() error {
		return loadbalancers.Delete(ctx, p.octavia, b.ID, loadbalancers.DeleteOpts{Cascade: true}).Err
	}); err != nil {
		return err
	}
	status, err := p.settled(ctx, b)
	if err == nil && status != "DELETED" {
		return fmt.Errorf("load balancer %s is %s after its deletion", b.Name, status)
	}
	return err
}

// Balance implements provisioner.Provider.
func (p *Provider) Balance(ctx context.Context) ([]provisioner.Balancer, error) {
	return p.balance(ctx, func(provisioner.Chore) bool { return true })
}

// follow brings the members up to date with the servers, since Octavia has no selector to do that.
func (p *Provider) follow(ctx context.Context) error {
	if len(p.cluster.Balancers) == 0 {
		return nil
	}
	_, err := p.balance(ctx, func(c provisioner.Chore) bool { return strings.Contains(c.What, aims) })
	return err
}

// balance looks again after each round of changes, and so never repeats one whose reply was lost.
func (p *Provider) balance(ctx context.Context, wanted func(provisioner.Chore) bool) ([]provisioner.Balancer, error) {
	p.balancing.Lock()
	defer p.balancing.Unlock()
	var failure error
	for round, pause := 0, firstPause; ; round++ {
		s, g, err := p.surveyGround(ctx)
		if err != nil {
			return nil, err
		}
		chores, err := p.balancerChores(ctx, s, g)
		switch chores = where(chores, wanted); {
		case err != nil, len(chores) == 0:
			return p.describeBalancers(s, g), err
		case round == 6+passingTries:
			return nil, cmp.Or(failure, errors.New("OpenStack accepts this change, and it does not last: "+chores[0].What))
		}
		if failure = provisioner.DoAll(ctx, chores); failure == nil {
			continue
		} else if !passes(failure) || errors.As(failure, new(exhausted)) {
			return nil, failure
		}
		if err := provisioner.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		pause = min(2*pause, maxPause)
	}
}
