package clustermanager

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

const (
	natRouteUnit = "hk-way-out.service"
	firewallUnit = "hk-firewall.service"
)

func (m *machine) hidden() bool { return !m.Address.IsValid() }

// address is the one that hk dials.
func (m *machine) address() netip.Addr {
	if m.hidden() {
		return m.Private.Addr()
	}
	return m.Address
}

// plugIn gives the newest server its addresses.
func (c simCloud) plugIn(m *machine) {
	if !c.pools[m.Pool].Servers().Private {
		m.Address = netip.AddrFrom4([4]byte{203, 0, 113, byte(c.ordered)})
	}
	for _, pool := range c.pools {
		if pool.Servers().Private {
			m.Private = netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(1 + c.ordered)}), 16)
		}
	}
}

// leadsTo reports whether hk's connections get to a machine: to a hidden one, through a public server, and to a closed one also through a master.
func (w *world) leadsTo(m *machine) bool {
	if m.hidden() {
		return w.find(func(via *machine) bool { return via.Private.IsValid() && !via.hidden() && via.up() && w.admits(via) }) != nil
	}
	return w.admits(m) || w.find(func(via *machine) bool { return via.api != nil && w.admits(via) && via.reaches(m) }) != nil
}

func (m *machine) hasDefaultRoute() bool { return !m.hidden() || m.units[natRouteUnit].Active }

// getsOut reports whether a machine reaches the internet. A bastion's firewall is what masquerades.
func (w *world) getsOut(m *machine) bool {
	gateway := w.find(func(m *machine) bool { return m.Private.Addr() == w.natGateway })
	return !m.hidden() || m.hasDefaultRoute() && gateway.up() && gateway.units[firewallUnit].Active
}

func (s *script) needInternet() error {
	if !s.getsOut(s.m) {
		return errors.New("network is unreachable")
	}
	return nil
}

func (c simCloud) Route(_ context.Context, gateway netip.Addr) error {
	defer c.visit()()
	c.natGateway = gateway
	c.did("cloud", "moves the NAT gateway")
	return nil
}

// balancing returns the purposes of the load balancers that are missing, and of those that are unwanted.
func (c simCloud) balancing() (missing, unwanted []string) {
	var wanted []string
	for _, order := range c.cluster.Balancers {
		wanted = append(wanted, string(order.Purpose))
	}
	existing := slices.Sorted(maps.Keys(c.balancers))
	return without(wanted, existing), without(existing, wanted)
}

func (c simCloud) observeBalancers(inventory *provisioner.Inventory) {
	missing, unwanted := c.balancing()
	for _, purpose := range slices.Concat(missing, unwanted) {
		makes := slices.Contains(missing, purpose)
		inventory.Balancing = append(inventory.Balancing, provisioner.Change{What: "load balancer for " + purpose, Makes: makes, Removes: !makes})
	}
	for _, order := range c.cluster.Balancers {
		if !slices.Contains(missing, string(order.Purpose)) && !slices.Equal(c.targets[string(order.Purpose)], order.Pools) {
			inventory.Balancing = append(inventory.Balancing, provisioner.Change{What: "aim at " + strings.Join(order.Pools, ", ")})
		}
	}
	inventory.Balancers, inventory.HealthCheckDelay = slices.Collect(maps.Values(c.balancers)), 6*time.Second
}

func (c simCloud) Balance(context.Context) ([]provisioner.Balancer, error) {
	defer c.visit()()
	if c.prepared != c.cluster.ID {
		return nil, errors.New("the cloud was not prepared")
	}
	missing, unwanted := c.balancing()
	for _, purpose := range missing {
		c.work(purpose, "order")
		c.ordered++
		address := netip.AddrFrom4([4]byte{198, 18, 0, byte(c.ordered)})
		c.balancers[purpose] = provisioner.Balancer{Purpose: provisioner.Purpose(purpose), ID: strconv.Itoa(c.ordered), Address: address, Source: netip.PrefixFrom(address, 32)}
		c.did("cloud", "makes the load balancer for "+purpose)
	}
	if c.listenersFail {
		return nil, errors.New("the listener was refused")
	}
	for _, order := range c.cluster.Balancers {
		if purpose := string(order.Purpose); !slices.Equal(c.targets[purpose], order.Pools) {
			c.targets[purpose] = order.Pools
			c.did("cloud", "aims the load balancer for "+purpose)
		}
	}
	for _, purpose := range unwanted {
		delete(c.balancers, purpose)
		delete(c.targets, purpose)
		c.did("cloud", "deletes the load balancer for "+purpose)
	}
	return slices.Collect(maps.Values(c.balancers)), nil
}

func (c simCloud) Withdraw(_ context.Context, id string) error {
	defer c.visit()()
	m := c.server(id)
	m.Withdrawn = true
	c.did(m.Node, "is withdrawn")
	return nil
}

func (c simCloud) Reinstate(_ context.Context, id, _ string) error {
	defer c.visit()()
	if m := c.server(id); m.Withdrawn {
		m.Withdrawn = false
		c.did(m.Node, "is reinstated")
	}
	return nil
}

// isTarget reports whether a load balancer sends traffic to a machine, if that passes its health check.
func (w *world) isTarget(m *machine, purpose string) bool {
	return slices.Contains(w.targets[purpose], m.Pool) && !m.Withdrawn
}

// checkNetwork tests that the state has the cloud's load balancers, and that each reaches the nodes behind it and no others.
func (s *sim) checkNetwork(saved *state.State) {
	if want := len(saved.Spec.Balancers()); len(s.balancers) != want || len(saved.Balancers) != want {
		s.t.Errorf("the cloud has the load balancers %v, and the state %v", s.balancers, saved.Balancers)
	}
	ingress, fronted := s.balancers[string(provisioner.ForIngress)]
	for _, m := range s.machines {
		n := saved.Node(m.Node)
		switch {
		case n == nil && m.label != "" && len(s.balancers) > 0 && !m.Withdrawn:
			s.t.Errorf("%s is no node, and still behind the load balancers", m.Node)
		case n == nil:
		case !s.getsOut(m):
			s.t.Errorf("%s has no way out", m.Node)
		case n.HasKubelet() && fronted && !strings.Contains(m.read("/etc/hk/firewall.nft"), ingress.Address.String()):
			s.t.Errorf("the firewall of %s keeps the load balancer out", m.Node)
		}
	}
}
