package spec

import (
	"cmp"
	"slices"

	"github.com/hk/hk/provisioner"
	clouds "github.com/hk/hk/provisioner/cloud/all/config"
)

// Role is a job that a node does.
type Role string

// The roles.
const (
	Master Role = "master"
	Etcd   Role = "etcd"
	Worker Role = "worker"
	// Bastion is the way in and out for private nodes.
	Bastion Role = "bastion"
)

// Pool is a group of like nodes, from one provider.
type Pool struct {
	Name  string `json:"name"`
	Roles []Role `json:"roles"`
	// Count is the number of servers in a cloud pool. With Autoscale, it is only what the pool begins with.
	Count int `json:"count,omitempty"`
	clouds.CloudPool
	Hosts     []Host          `json:"hosts,omitempty"`
	Terraform *TerraformHosts `json:"terraform,omitempty"`
	// AutoRepair lets the daemon reboot and replace the pool's dead servers.
	AutoRepair *AutoRepair `json:"autoRepair,omitempty"`
	Autoscale  *Autoscale  `json:"autoscale,omitempty"`
	Spares     Spares      `json:"spares,omitzero"`
	Settings
}

// Pool finds a pool by its name.
func (c Cluster) Pool(name string) (Pool, bool) {
	i := slices.IndexFunc(c.Pools, func(p Pool) bool { return p.Name == name })
	if i < 0 {
		return Pool{}, false
	}
	return c.Pools[i], true
}

// Has reports whether the pool's nodes have the role.
func (p Pool) Has(role Role) bool { return slices.Contains(p.Roles, role) }

// Size is the number of nodes in the pool, or the most that an autoscaled one may have.
func (p Pool) Size() int {
	if p.Autoscale != nil {
		return cmp.Or(p.Autoscale.Max, len(p.Hosts))
	}
	return p.Count + len(p.Hosts)
}

// Machines is the most that the pool may have, with its spares.
func (p Pool) Machines() int {
	if p.Autoscale != nil {
		return max(p.Size(), len(p.Hosts))
	}
	return clamped(p.Size()) + clamped(p.Spares.Count)
}

// Provider names the pool's cloud, and is empty for the user's own hosts.
func (p Pool) Provider() string {
	name, _ := p.cloud()
	return name
}

// Private reports whether its servers have no public address.
func (p Pool) Private() bool { return p.Servers().Private }

func (p Pool) behindNAT() bool {
	return slices.ContainsFunc(p.Hosts, func(h Host) bool { return h.BehindNAT })
}

// Servers returns what the pool asks of its servers. It is empty for the user's own hosts.
func (p Pool) Servers() provisioner.Servers {
	if _, settings := p.cloud(); settings != nil {
		return settings.Servers()
	}
	return provisioner.Servers{}
}

// EditServers changes what a cloud pool asks of its servers, also for the copies that share its settings.
func (p Pool) EditServers(edit func(*provisioner.Servers)) {
	if _, settings := p.cloud(); settings != nil {
		servers := settings.Servers()
		edit(&servers)
		settings.SetServers(servers)
	}
}

// Fits reports whether a server of this type and image is what the pool asks for. An image that is unknown fits.
func (p Pool) Fits(serverType, image string) bool {
	wanted := p.Servers()
	return (len(wanted.Types) == 0 || slices.Contains(wanted.Types, serverType)) && (image == "" || cmp.Or(wanted.Image, image) == image)
}

// Allows reports whether the pool may have a server in the location.
func (p Pool) Allows(location string) bool {
	locations := p.Servers().Locations
	return len(locations) == 0 || slices.Contains(locations, location)
}

// Host is a machine that the user brings. What it leaves out comes from
// ~/.ssh/config, else it is root on port 22.
type Host struct {
	// Name is the node's name.
	Name string `json:"name"`
	// Address is an IPv4 or IPv6 address, a DNS name or a Host of ~/.ssh/config.
	Address string `json:"address"`
	User    string `json:"user,omitempty"`
	Port    int    `json:"port,omitempty"`
	// Bastion is the way to the host, as [user@]host[:port].
	Bastion string `json:"bastion,omitempty"`
	// Endpoint is where other nodes send WireGuard packets, as host or host:port,
	// where that is not Address.
	Endpoint string `json:"endpoint,omitempty"`
	// BehindNAT says that other nodes cannot reach the host first: it dials them.
	BehindNAT bool `json:"behindNAT,omitempty"`
}
