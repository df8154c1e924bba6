package spec

import (
	"slices"

	"github.com/hk/hk/provisioner/hetzner"
)

// Role is a job that a node does.
type Role string

// The roles.
const (
	Master Role = "master"
	Etcd   Role = "etcd"
	Worker Role = "worker"
)

// Pool is a group of like nodes, from one provider.
type Pool struct {
	Name  string `json:"name"`
	Roles []Role `json:"roles"`
	// Count is the number of servers in a cloud pool.
	Count   int           `json:"count,omitempty"`
	Hetzner *hetzner.Pool `json:"hetzner,omitempty"`
	Hosts   []Host        `json:"hosts,omitempty"`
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

// Size is the number of nodes in the pool.
func (p Pool) Size() int { return p.Count + len(p.Hosts) }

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
