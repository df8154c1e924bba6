package clustermanager

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/hetzner"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/wireguard"
)

// cloud returns a provider by its name in the spec. Unless strict, it does not
// judge what the user manages, so that a cluster can still be seen and deleted.
func (c *cluster) cloud(name string, s *state.State, strict bool) (provisioner.Provider, error) {
	identity := provisioner.Cluster{
		Name: s.Spec.Name, ID: s.ID, AuthorizedKey: s.AuthorizedKey,
		Firewall:  slices.Concat(plan.Exposure(s.Spec.Access).Rules([]int{22}, true), plan.Rules(s)),
		Balancers: s.Spec.Balancers(),
		Door:      plan.Exposure(spec.Access{}).Rules([]int{22}, true),
	}
	// Whoever orders a server must get in first. The other operators' keys follow.
	if c.keys != nil && len(s.Spec.Operators) > 0 {
		identity.AuthorizedKey = c.keys.AuthorizedKey()
	}
	if name != "hetzner" {
		return nil, refusef("the cluster uses the provider %s, which this hk does not know", name)
	}
	account, err := c.Hetzner()
	if err != nil {
		return nil, err
	}
	pools := map[string]hetzner.Pool{}
	for _, pool := range s.Spec.Pools {
		if pool.Hetzner != nil {
			pools[pool.Name] = *pool.Hetzner
		}
	}
	if c.provide != nil {
		return c.provide(identity, pools), nil
	}
	config := s.Spec.Hetzner
	if !strict && config.Firewall.Mode == "check" {
		config.Firewall.Mode = "ignore"
	}
	return hetzner.New(account, identity, config, pools), nil
}

func providersOf(c spec.Cluster, known []string) []string {
	names := slices.Clone(known)
	for _, pool := range c.Pools {
		if name := pool.Provider(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// wrongProject says that a cloud holds nothing of what the state expects there.
type wrongProject struct{ cluster, provider string }

func (e wrongProject) Error() string {
	return fmt.Sprintf("none of the servers of %s, nor anything else of it, is in this %s project, so the token is probably for another one. Nothing was ordered or forgotten",
		e.cluster, e.provider)
}

// observeClouds asks each provider what it holds, and takes that into the roster.
func (c *cluster) observeClouds(ctx context.Context, strict bool) error {
	c.clouds = map[string]provisioner.Provider{}
	c.seen.Clouds, c.seen.Gone, c.seen.Off, c.seen.Open = map[string]provisioner.Inventory{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, name := range c.state().Providers {
		cloud, err := c.cloud(name, c.state(), strict)
		if err != nil {
			return err
		}
		var known []string
		for _, n := range c.state().Where(func(n state.Node) bool { return n.Provider == name && n.Server != nil }) {
			known = append(known, n.Server.ID)
		}
		inventory, err := cloud.Observe(ctx, known)
		if err != nil {
			return err
		}
		if len(known)+len(c.state().Leftovers) > 0 && len(inventory.Machines)+len(inventory.Shared) == 0 {
			return provisioner.Refuse(wrongProject{c.name(), name})
		}
		c.clouds[name], c.seen.Clouds[name], c.closed = cloud, inventory, c.closed || inventory.Closed
		if err := c.live.Update(func(s *state.State) { c.absorb(s, name, inventory) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) absorb(s *state.State, provider string, inventory provisioner.Inventory) {
	if s.Balancers = inventory.Balancers; inventory.Established {
		s.Phase = state.Established
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if n.Provider != provider || n.Server == nil || !slices.Contains(inventory.Gone, n.Server.ID) {
			continue
		}
		if n.Member() || n.Leaving || n.Etcd == state.Voter {
			c.seen.Gone[n.Name] = true
			continue
		}
		// It never did any work, so it can simply be ordered again.
		*n = state.Node{
			Name: n.Name, Pool: n.Pool, Roles: n.Roles, Etcd: n.Etcd, Seat: n.Seat, Replaces: n.Replaces,
			Provider: provider, Location: n.Location, Stage: state.Planned,
		}
	}
	for _, machine := range inventory.Machines {
		if n := s.Node(machine.Node); n != nil && (n.Server == nil || n.Server.ID == machine.ID) {
			adopt(n, machine)
			c.seen.Off[n.Name] = !machine.Running
			// What this command opened for itself is no drift.
			c.seen.Open[n.Name] = machine.Open && len(c.doors) == 0
		}
	}
}

// adopt records a node's server.
func adopt(n *state.Node, machine provisioner.Machine) {
	n.Server = &state.Server{ID: machine.ID, ProviderID: machine.ProviderID, Type: machine.Type, Image: machine.Image, Monthly: machine.Monthly}
	n.Location, n.Arch = machine.Location, machine.Arch
	if machine.Address.IsValid() {
		n.Address, n.Endpoint, n.Private = machine.Address.String(), netip.AddrPortFrom(machine.Address, wireguard.Port), machine.Private
	} else if machine.Private.IsValid() {
		n.Address, n.Private = machine.Private.Addr().String(), machine.Private
	}
	if !n.OwnHostKey && machine.HostKey != "" {
		n.HostKeys = withPin(n.HostKeys, remote.Pin{Type: "ssh-ed25519", Fingerprint: machine.HostKey})
	}
}

// strays returns a warning for each server that has the cluster's label and is not in its roster.
func (c *cluster) strays() []string {
	var warnings []string
	for _, inventory := range c.seen.Clouds {
		for _, machine := range inventory.Machines {
			if n := c.state().Node(machine.Node); n == nil || n.Server == nil || n.Server.ID != machine.ID {
				warnings = append(warnings, fmt.Sprintf("the server %s (id %s) has this cluster's label and is not one of its nodes: it is billed until you, or hk cluster delete, remove it", machine.Node, machine.ID))
			}
		}
	}
	return warnings
}

// orders returns what to ask a provider for: each node that has yet to be seen running.
func (c *cluster) orders(provider string) []provisioner.Order {
	s := c.state()
	images := map[string]string{}
	for _, n := range s.Where(func(n state.Node) bool { return n.Server != nil }) {
		images[n.Pool] = n.Server.Image
	}
	var orders []provisioner.Order
	for _, n := range s.Nodes {
		if n.Provider == provider && !n.Leaving && !n.Member() && (n.Server == nil || c.seen.Off[n.Name]) {
			order := provisioner.Order{Node: n.Name, Pool: n.Pool, Location: n.Location, Open: s.Ajar(n)}
			// A pool keeps the image that it began with, whatever a newer hk prefers.
			pool, _ := s.Spec.Pool(n.Pool)
			if _, asked, _ := pool.Server(); asked == "" {
				order.Image = images[n.Pool]
			}
			orders = append(orders, order)
		}
	}
	return orders
}
