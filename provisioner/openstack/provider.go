package openstack

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hk/hk/provisioner"

	"golang.org/x/sync/semaphore"
)

// Provider is one OpenStack project, bound to one cluster.
type Provider struct {
	*api
	cluster provisioner.Cluster
	config  Config
	pools   map[string]Pool
	// established is passed on to every new server.
	established atomic.Bool

	// sshRuleMu and balancing keep two from making or changing the same thing.
	sshRuleMu, balancing sync.Mutex
	// moves counts the servers that came or went behind a load balancer, and followed those that its members reflect.
	moves    atomic.Int64
	followed int64 // under balancing

	mu    sync.Mutex
	plans map[string]plan // by node, from Quote
	site  site            // from Prepare
}

// site is what new servers share.
type site struct {
	network, subnet, external, firewall, key string
	// groups has each node's server group.
	groups map[string]string
}

var _ provisioner.Provider = (*Provider)(nil)

// New returns the provider for a cluster's OpenStack pools. It does no I/O.
func New(account Account, cluster provisioner.Cluster, config Config, pools map[string]Pool) *Provider {
	return &Provider{
		api:     &api{account: account, inFlight: semaphore.NewWeighted(provisioner.MaxInFlight)},
		cluster: cluster, config: config, pools: maps.Clone(pools), plans: map[string]plan{},
	}
}

// The keys of a server's metadata, which cannot hold a slash.
const (
	keyID          = "hk:id"
	keyPool        = "hk:pool"
	keyNode        = "hk:node"
	keyImage       = "hk:image"
	keyArch        = "hk:arch"
	keyHostKey     = "hk:host-key"
	keyEstablished = "hk:established"
	keyWithdrawn   = "hk:withdrawn"
)

// tag is what Nova can list servers by. Their metadata says whose they are.
func (p *Provider) tag() string { return "hk:" + p.cluster.Name }

func (p *Provider) owns(s server) bool {
	return p.cluster.ID != "" && s.Metadata[keyID] == p.cluster.ID
}

func (p *Provider) metadata(m provisioner.Machine) map[string]string {
	return map[string]string{keyID: p.cluster.ID, keyPool: m.Pool, keyNode: m.Node, keyImage: m.Image, keyArch: m.Arch}
}

// mark is the description of all that the cluster has in Neutron and Octavia. Unlike
// a tag, it is there from the moment that a resource is.
func (p *Provider) mark() string { return p.markPrefix() + p.cluster.ID }

func (p *Provider) markPrefix() string { return "hk/cluster=" + p.cluster.Name + " hk/id=" }

// markFor is that of a floating IP, which has no name to say whose address it is.
func (p *Provider) markFor(name string) string { return p.mark() + " hk/for=" + name }

// name has the whole id, since it is all that marks a key pair or a server group.
func (p *Provider) name(parts ...string) string {
	return strings.Join(slices.Concat([]string{"hk", p.cluster.Name, p.cluster.ID}, parts), "-")
}

// Route implements provisioner.Provider. The network's router is every server's NAT gateway.
func (p *Provider) Route(context.Context, netip.Addr) error { return nil }
