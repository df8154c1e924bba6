package spec

import (
	"cmp"
	"slices"

	"github.com/hk/hk/provisioner/hetzner"
	"github.com/hk/hk/provisioner/openstack"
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
	// Count is the number of servers in a cloud pool.
	Count     int             `json:"count,omitempty"`
	Hetzner   *hetzner.Pool   `json:"hetzner,omitempty"`
	OpenStack *openstack.Pool `json:"openstack,omitempty"`
	Hosts     []Host          `json:"hosts,omitempty"`
	Terraform *TerraformHosts `json:"terraform,omitempty"`
	// AutoRepair lets the daemon reboot and replace the pool's dead servers.
	AutoRepair *AutoRepair `json:"autoRepair,omitempty"`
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

// Provider names the pool's cloud, and is empty for the user's own hosts.
func (p Pool) Provider() string {
	name, _ := p.cloud()
	return name
}

// Private reports whether its servers have no public address.
func (p Pool) Private() bool { return p.Hetzner != nil && p.Hetzner.Private }

func (p Pool) behindNAT() bool {
	return slices.ContainsFunc(p.Hosts, func(h Host) bool { return h.BehindNAT })
}

// Server returns what the pool asks of its servers. Empty values leave the choice open.
func (p Pool) Server() (serverType, image string, locations []string) {
	if _, settings := p.cloud(); settings != nil {
		return settings.Server()
	}
	return "", "", nil
}

// FillIn sets what the pool leaves open about its servers.
func (p Pool) FillIn(serverType, image string, locations []string) {
	if h := p.Hetzner; h != nil {
		if h.Type, h.Image = cmp.Or(h.Type, serverType), cmp.Or(h.Image, image); len(h.Locations) == 0 {
			h.Locations = locations
		}
	} else if o := p.OpenStack; o != nil && len(o.Zones) == 0 {
		o.Zones = slices.DeleteFunc(locations, func(zone string) bool { return zone == "" })
	}
}

// Fits reports whether a server of this type and image is what the pool asks for.
func (p Pool) Fits(serverType, image string) bool {
	wantType, wantImage, _ := p.Server()
	return cmp.Or(wantType, serverType) == serverType && cmp.Or(wantImage, image) == image
}

// Allows reports whether the pool may have a server in the location.
func (p Pool) Allows(location string) bool {
	_, _, locations := p.Server()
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
