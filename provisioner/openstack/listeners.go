package openstack

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"

	"github.com/hk/hk/provisioner"
)

const (
	// idleLimit outlasts a watch or a kubectl exec, which Octavia's 50 seconds would cut.
	idleLimit = int(time.Hour / time.Millisecond)
	// checkEvery is in seconds.
	checkEvery = 3
)

// parts is all that hangs on one load balancer.
type parts struct {
	*Provider
	balancer  loadbalancers.LoadBalancer
	listeners []listeners.Listener
	pools     []pools.Pool
	members   map[string][]pools.Member
}

func (p *Provider) readParts(ctx context.Context, b loadbalancers.LoadBalancer) (parts, error) {
	read := parts{Provider: p, balancer: b, members: map[string][]pools.Member{}}
	err := p.repeat(ctx, "read load balancer "+b.Name, func() (err error) {
		read.listeners, err = all(ctx, listeners.List(p.octavia, listeners.ListOpts{LoadbalancerID: b.ID}), listeners.ExtractListeners, func(l listeners.Listener) bool {
			return slices.Contains(l.Loadbalancers, listeners.LoadBalancerID{ID: b.ID})
		})
		if err == nil {
			read.pools, err = all(ctx, pools.List(p.octavia, pools.ListOpts{LoadbalancerID: b.ID}), pools.ExtractPools, func(pool pools.Pool) bool {
				return slices.Contains(pool.Loadbalancers, pools.LoadBalancerID{ID: b.ID})
			})
		}
		for _, pool := range read.pools {
			if err == nil {
				read.members[pool.ID], err = all(ctx, pools.ListMembers(p.octavia, pool.ID, nil), pools.ExtractMembers)
			}
		}
		return err
	})
	return read, err
}

func protocolOf(l provisioner.Listener) pools.Protocol {
	if l.ProxyProtocol {
		return pools.ProtocolPROXY
	}
	return pools.ProtocolTCP
}

// poolName holds the target port, which a pool without members would not show.
func poolName(l provisioner.Listener) string { return fmt.Sprintf("%d-to-%d", l.Port, l.Target) }

func (b parts) pool(l provisioner.Listener) *pools.Pool {
	return first(b.pools, func(has pools.Pool) bool { return has.Name == poolName(l) })
}

// change sends one request, once the balancer takes it.
func (b parts) change(interrupts bool, request func(context.Context) error, format string, args ...any) provisioner.CloudChange {
	what := "load balancer " + b.balancer.Name + ": " + fmt.Sprintf(format, args...)
	return provisioner.CloudChange{Change: provisioner.Change{What: what, Interrupts: interrupts}, Do: func(ctx context.Context) error {
		if _, err := b.settled(ctx, b.balancer); err != nil {
			return err
		}
		if err := request(ctx); err != nil {
			return b.explain(what, err)
		}
		_, err := b.settled(ctx, b.balancer)
		return err
	}}
}

func (b parts) repairs(order provisioner.BalancerOrder, targets []string) (changes []provisioner.CloudChange) {
	for _, pool := range b.pools {
		if !slices.ContainsFunc(order.Listeners, func(l provisioner.Listener) bool {
			return pool.Name == poolName(l) && pool.Protocol == string(protocolOf(l)) && len(pool.Listeners) > 0
		}) {
			changes = append(changes, b.change(true, func(ctx context.Context) error { return pools.Delete(ctx, b.octavia, pool.ID).Err }, "drop the pool %s", pool.Name))
		}
	}
	for _, has := range b.listeners {
		if !slices.ContainsFunc(order.Listeners, func(l provisioner.Listener) bool { return l.Port == has.ProtocolPort }) {
			changes = append(changes, b.change(true, func(ctx context.Context) error { return listeners.Delete(ctx, b.octavia, has.ID).Err }, "drop the listener on port %d", has.ProtocolPort))
		}
	}
	if len(changes) > 0 {
		return changes
	}
	for _, l := range order.Listeners {
		changes = append(changes, b.repairListener(l, targets)...)
	}
	return changes
}

func (b parts) repairListener(l provisioner.Listener, targets []string) (changes []provisioner.CloudChange) {
	listener := first(b.listeners, func(has listeners.Listener) bool { return has.ProtocolPort == l.Port })
	pool := b.pool(l)
	switch {
	case listener == nil:
		return []provisioner.CloudChange{b.change(false, func(ctx context.Context) error {
			return listeners.Create(ctx, b.octavia, listeners.CreateOpts{
				LoadbalancerID: b.balancer.ID, Name: strconv.Itoa(l.Port), Protocol: listeners.ProtocolTCP, ProtocolPort: l.Port, TimeoutClientData: new(idleLimit), TimeoutMemberData: new(idleLimit),
			}).Err
		}, "listen on port %d", l.Port)}
	case pool == nil:
		return []provisioner.CloudChange{b.change(false, func(ctx context.Context) error {
			return pools.Create(ctx, b.octavia, pools.CreateOpts{ListenerID: listener.ID, Name: poolName(l), Protocol: protocolOf(l), LBMethod: pools.LBMethodRoundRobin}).Err
		}, "pass port %d to %d", l.Port, l.Target)}
	case pool.MonitorID == "":
		check := monitorOf(l)
		check.PoolID = pool.ID
		changes = append(changes, b.change(false, func(ctx context.Context) error { return monitors.Create(ctx, b.octavia, check).Err }, "check the health of port %d", l.Target))
	}
	return append(changes, b.aim(l, targets)...)
}

func monitorOf(l provisioner.Listener) monitors.CreateOpts {
	check := monitors.CreateOpts{Type: monitors.TypeTCP, Delay: checkEvery, Timeout: checkEvery - 1, MaxRetries: 1, MaxRetriesDown: 1}
	if l.ReadyPath != "" {
		check.Type, check.URLPath = monitors.TypeHTTPS, l.ReadyPath
	}
	return check
}
