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
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/wireguard"
)

// identity is what a provider knows of the cluster.
func (c *cluster) identity(provider string, s *state.State) provisioner.Cluster {
	identity := provisioner.Cluster{
		Name: s.Spec.Name, ID: s.ID, AuthorizedKey: s.AuthorizedKey, Balancers: s.BalancersAt(provider),
		Door: plan.Exposure(spec.Access{}).Rules([]int{22}, true),
	}
	exposure := plan.Exposure(s.Spec.Access)
	if s.Spec.IsExternal() {
		// As on the user's own hosts, the node's own firewall closes SSH.
		identity.ID, exposure.SSH = provisioner.ExternalID(s.Spec.Name), spec.Access{}.SSHSources()
	}
	identity.Firewall = slices.Concat(exposure.Rules([]int{22}, true), plan.Rules(s))
	// Whoever orders a server must get in first. The other operators' keys follow.
	if c.keys != nil && len(s.Spec.Operators) > 0 {
		identity.AuthorizedKey = c.keys.AuthorizedKey()
	}
	return identity
}

// cloud returns a provider by its name in the spec. Unless strict, it does not
// judge what the user manages, so that a cluster can still be seen and deleted.
func (c *cluster) cloud(name string, s *state.State, strict bool) (cloud provisioner.Provider, err error) {
	switch settings, pools := s.Spec.Cloud(name); {
	case settings == nil:
		return nil, refusef("the cluster uses the provider %s, which this hk does not know", name)
	case c.provide != nil:
		cloud = c.provide(c.identity(name, s), pools)
	default:
		cloud, err = settings.Open(provisioner.Env{Version: c.Version, Client: c.Client, Token: c.Token, Lenient: !strict}, c.identity(name, s), pools)
	}
	if err == nil && s.Spec.IsExternal() {
		cloud = provisioner.External{Cloud: cloud}
	}
	return cloud, err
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
// It goes on past one that holds nothing of the cluster, and returns a wrongProject at the end.
func (c *cluster) observeClouds(ctx context.Context, strict bool) error {
	c.clouds = map[string]provisioner.Provider{}
	c.seen.Clouds, c.seen.Gone, c.seen.Off, c.seen.Open = map[string]provisioner.Inventory{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	c.seen.Withdrawn = map[string]bool{}
	var empty error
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
		left := slices.ContainsFunc(c.state().Leftovers, func(r provisioner.Resource) bool { return r.Provider == name && r.InProject() })
		if (len(known) > 0 || left) && len(inventory.Machines) == 0 && !slices.ContainsFunc(inventory.Shared, provisioner.Resource.InProject) {
			empty = provisioner.Refuse(wrongProject{c.name(), name})
			continue
		}
		c.clouds[name], c.seen.Clouds[name], c.closed = cloud, inventory, c.closed || inventory.Closed
		if err := c.live.Update(func(s *state.State) { c.absorb(s, name, inventory) }); err != nil {
			return err
		}
	}
	return empty
}

func (c *cluster) absorb(s *state.State, provider string, inventory provisioner.Inventory) {
	if s.SetBalancers(provider, inventory.Balancers); inventory.Established {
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
		if n := s.Node(machine.Node); n != nil && n.Provider == provider && (n.Server == nil || n.Server.ID == machine.ID) {
			if adoptOrdered(n, machine); s.Spec.IsExternal() {
				borrow(n)
			}
			c.seen.Off[n.Name], c.seen.Withdrawn[n.Name] = !machine.Running, machine.Withdrawn && !s.Spec.IsExternal()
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

// adoptOrdered is adopt for a server that may still have the host key from its user data.
// Pods can read that one, so it must never vouch for a copy of the state.
func adoptOrdered(n *state.Node, machine provisioner.Machine) {
	if adopt(n, machine); !n.OwnHostKey && machine.FirstHostKey != "" {
		n.HostKeys = withPin(n.HostKeys, remote.Pin{Type: "ssh-ed25519", Fingerprint: machine.FirstHostKey})
	}
}

// borrow makes a node of external infrastructure one of the user's own hosts, in all but its labels.
func borrow(n *state.Node) {
	if n.Address != "" {
		n.Host = &spec.Host{Name: n.Name, Address: n.Address, User: "root", Port: 22}
	}
}

// offered names, by pool, the external servers that wait to be nodes.
func (c *cluster) offered() map[string][]string {
	offered := map[string][]string{}
	for _, inventory := range c.seen.Clouds {
		for _, machine := range inventory.Machines {
			if c.state().Spec.IsExternal() && c.state().Node(machine.Node) == nil {
				offered[machine.Pool] = append(offered[machine.Pool], machine.Node)
			}
		}
	}
	return offered
}

// strays returns a warning for each server that has the cluster's label and is not in its roster.
func (c *cluster) strays() []string {
	var warnings []string
	remover := "you, or hk cluster delete, remove it"
	if c.state().Spec.IsExternal() {
		remover = "your Terraform removes it"
	}
	for _, inventory := range c.seen.Clouds {
		warnings = append(warnings, inventory.Warnings...)
		for _, machine := range inventory.Machines {
			if n := c.state().Node(machine.Node); n == nil || n.Server == nil || n.Server.ID != machine.ID {
				warnings = append(warnings, fmt.Sprintf("the server %s (id %s) has this cluster's label and is not one of its nodes: it is billed until %s", machine.Node, machine.ID, remover))
			}
		}
	}
	return warnings
}

// orders returns what to ask a provider for: each node that has yet to be seen running.
func (c *cluster) orders(provider string) []provisioner.Order {
	s := c.state()
	var orders []provisioner.Order
	for _, n := range s.Nodes {
		if n.Provider == provider && !n.Leaving && !n.Member() && (n.Server == nil || c.seen.Off[n.Name]) {
			orders = append(orders, orderFor(s, n))
		}
	}
	return orders
}

func orderFor(s *state.State, n state.Node) provisioner.Order {
	order := provisioner.Order{Node: n.Name, Pool: n.Pool, Location: n.Location, Open: s.Ajar(n)}
	if n.IsMaster() {
		order.Least = provisioner.MasterSize()
	}
	// A pool keeps the type and the image that it began with, whatever a newer hk prefers.
	pool, _ := s.Spec.Pool(n.Pool)
	_, askedImage, _ := pool.Server()
	servers := s.Servers(n.Pool)
	if order.Type = state.CheapestType(servers); askedImage == "" && len(servers) > 0 {
		order.Image = servers[len(servers)-1].Image
	}
	return order
}
