// Package openstack describes an OpenStack cloud to the reconciler.
package openstack

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/cloud/openstack/config"
	tf "github.com/hk/hk/provisioner/terraform"
)

// driver is one project, and what it holds for the cluster.
type driver struct {
	cloud.Scope
	*api
	config config.Config
	pools  provisioner.Pools

	servers    []server
	firewalls  []groups.SecGroup
	keys       []string
	groups     []servergroups.ServerGroup
	networks   []networks.Network
	routers    []routers.Router
	subnets    []subnets.Subnet
	interfaces []ports.Port
	ports      []ports.Port
	balancers  []balancer
	floating   []floatingips.FloatingIP

	users users
	// plugged has every port in the cluster's network, and foreign the load balancers there that are not hk's.
	plugged []ports.Port
	foreign []provisioner.Resource
	// places has the id of each order's server group.
	places map[string]string
	quota  quota
}

// New returns the provider for a cluster's OpenStack pools. It sends no request.
func New(account Account, cluster provisioner.Cluster, settings config.Config, pools provisioner.Pools) provisioner.Provider {
	return cloud.New(&driver{api: &api{account: account}, config: settings, pools: pools}, cluster, pools)
}

func (d *driver) Fork(scope cloud.Scope) cloud.Driver[server] {
	fork := *d
	fork.Scope = scope
	return &fork
}

// Kinds has the security group first. It shows that the project has the cluster, so it goes last.
func (d *driver) Kinds() []cloud.Kind {
	return []cloud.Kind{
		d.firewallKind(), d.keyKind(), d.groupKind(), d.usersLookup(), d.networkKind(), d.routerKind(), d.subnetKind(), d.interfaceKind(),
		d.portKind(), d.balancerKind(), d.floatingKind(),
	}
}

func (d *driver) Describe(inv *provisioner.Inventory) {
	if g := d.firewall(""); g.ID != "" {
		inv.Closed = len(cloud.Without(cloud.Openings(d.Cluster.TemporarySSH...), openings(g))) > 0
	}
	for _, b := range d.balancers {
		if address := d.reachedAt(b.VipPortID, b.VipAddress); address.IsValid() {
			inv.Balancers = append(inv.Balancers, provisioner.Balancer{Purpose: provisioner.Purpose(d.keyOf(b.Name)), ID: b.ID, Address: address, Source: d.source(b.Provider)})
		}
	}
	inv.HealthCheckDelay = 2 * checkEvery * time.Second
}

func (d *driver) Leftovers(_ context.Context, servers []server) (left []provisioner.Resource, _ error) {
	for _, s := range servers {
		for _, v := range s.Volumes {
			if !v.Deleted {
				left = append(left, provisioner.Resource{Kind: "volume", Name: "of " + s.Name, ID: v.ID})
			}
		}
	}
	return append(left, d.foreign...), nil
}

// pool returns the zero Pool for one that has left the file.
func (d *driver) pool(name string) config.Pool {
	if pool, has := d.pools[name].(*config.Pool); has {
		return *pool
	}
	return config.Pool{}
}

// mark is the description of all that the cluster has in Neutron and Octavia. Unlike
// a tag, it is there from the moment that a resource is.
func (d *driver) mark() string { return "hk/cluster=" + d.Cluster.Name + " hk/id=" + d.Cluster.ID }

// A floating IP has no name to say whose address it is.
const markFor = " hk/for="

var markPattern = regexp.MustCompile(`^hk/cluster=(\S+) hk/id=(\S+)(?:` + markFor + `(\S+))?$`)

func marked(id, name, description, key string) cloud.Identity {
	m := append(markPattern.FindStringSubmatch(description), "", "", "", "")
	return cloud.Identity{ID: id, Name: name, Cluster: m[1], Owner: m[2], Key: key + m[3]}
}

// name has the whole id, since it is all that marks a key pair or a server group.
func (d *driver) name(parts ...string) string {
	return strings.Join(slices.Concat([]string{"hk", d.Cluster.Name, d.Cluster.ID}, parts), "-")
}

// keyOf returns the parts of a name.
func (d *driver) keyOf(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, d.name()), "-")
}

func (d *driver) named(id, name string) cloud.Identity {
	if !strings.HasPrefix(name, d.name("")) {
		return cloud.Identity{}
	}
	return cloud.Identity{ID: id, Name: name, Cluster: d.Cluster.Name, Owner: d.Cluster.ID, Key: name}
}

// resource adds one to a module, with the name and the description that hk would give it.
func (d *driver) resource(m *tf.Module, kind string, parts ...string) tf.Block {
	return m.Resource(kind, slices.Concat([]string{d.Cluster.Name}, parts)...).Set("name", tf.Text(d.name(parts...))).Set("description", tf.Text(d.mark()))
}

var idPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// byName sets the argument for an id, or the one for a name.
func byName(b tf.Block, text, idArgument, nameArgument string) tf.Block {
	if idPattern.MatchString(text) {
		return b.Set(idArgument, tf.Text(text))
	}
	return b.Set(nameArgument, tf.Text(text))
}
