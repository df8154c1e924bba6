package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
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

// balancerChanges returns what can be done now. What builds on that shows once it is done.
func (p *Provider) balancerChanges(ctx context.Context, s survey, g ground) (changes []provisioner.CloudChange, err error) {
	unwanted := s.balancers
	for _, order := range p.cluster.Balancers {
		name := p.name(string(order.Purpose))
		b := s.balancer(name)
		unwanted = where(unwanted, func(other loadbalancers.LoadBalancer) bool { return b == nil || other.ID != b.ID })
		switch {
		case b == nil:
			changes = append(changes, provisioner.CloudChange{Change: provisioner.Change{What: "load balancer for " + string(order.Purpose), Makes: true}, Do: func(ctx context.Context) error { return p.createBalancer(ctx, name, g) }})
			continue
		case b.ProvisioningStatus == "ERROR":
			changes = append(changes, provisioner.CloudChange{Change: provisioner.Change{What: "load balancer " + name + " is in ERROR: make it again, with its floating IP", Interrupts: true},
				Do: func(ctx context.Context) error { return p.deleteBalancer(ctx, *b) }})
			continue
		case !p.config.Network.Direct && !s.outside(b.VipPortID).IsValid():
			changes = append(changes, repair(func(ctx context.Context) error { _, err := p.float(ctx, name, b.VipPortID, ""); return err }, "load balancer %s has no floating IP", name))
		}
		parts, err := p.readParts(ctx, *b)
		if err != nil {
			return nil, err
		}
		changes = append(changes, parts.repairs(order, s.targets(order))...)
	}
	for _, b := range unwanted {
		changes = append(changes, provisioner.CloudChange{Change: provisioner.Change{What: "load balancer " + b.Name + ": delete it, with its address", Removes: true}, Do: func(ctx context.Context) error {
			if err := p.deleteBalancer(ctx, b); err != nil {
				return err
			}
			return p.release(ctx, b.Name)
		}})
	}
	return changes, nil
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
func (p *Provider) Balance(ctx context.Context) (balancers []provisioner.Balancer, err error) {
	p.balancing.Lock()
	defer p.balancing.Unlock()
	err = converge(ctx, func() ([]provisioner.CloudChange, error) {
		s, g, err := p.surveyGround(ctx)
		if err != nil {
			return nil, err
		}
		balancers = p.describeBalancers(s, g)
		return p.balancerChanges(ctx, s, g)
	})
	return balancers, err
}

// converge looks again after each round of changes, and so never repeats one whose reply was lost.
func converge(ctx context.Context, look func() ([]provisioner.CloudChange, error)) error {
	var failure error
	pauses := provisioner.Backoff(firstPause, maxPause)
	for round := 0; ; round++ {
		changes, err := look()
		switch {
		case err != nil, len(changes) == 0:
			return err
		case round == 6+passingTries:
			return cmp.Or(failure, errors.New("OpenStack accepts this change, and it does not last: "+changes[0].What))
		}
		if failure = provisioner.DoAll(ctx, changes); failure == nil {
			continue
		} else if !passes(failure) || errors.As(failure, new(exhausted)) {
			return failure
		}
		if err := provisioner.Sleep(ctx, pauses()); err != nil {
			return err
		}
	}
}
