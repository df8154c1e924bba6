package hetzner

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

// Provider is one Hetzner project, bound to one cluster. It keeps prices for as
// long as it lives, so make a new one for each run.
type Provider struct {
	api     api
	actions *poller
	cluster provisioner.Cluster
	config  Config
	pools   map[string]Pool

	// established is passed on to every new resource, so that it outlives any one.
	established atomic.Bool
	// relabelling is held for writing to change the labels of all servers, and
	// for reading to change one's: the API can only replace them as a whole.
	relabelling sync.RWMutex

	pricesMu sync.Mutex
	prices   *prices

	sshRuleMu sync.Mutex
	sshRule   *hcloud.Firewall

	keyMu sync.Mutex
	key   *hcloud.SSHKey

	mu          sync.Mutex
	seenServers map[int64]*hcloud.Server // the servers seen with the cluster's label
	plans       map[string]plan          // by node, from Quote
	placements  map[string]placement     // by node, from Prepare
	firewall    *hcloud.Firewall         // what new servers go behind, from Prepare
	network     *hcloud.Network          // what they join
	zone        hcloud.NetworkZone       // where they are, from Quote
}

var _ provisioner.Provider = (*Provider)(nil)

// New returns the provider for a cluster's Hetzner pools. It does no I/O.
func New(account Account, cluster provisioner.Cluster, config Config, pools map[string]Pool) *Provider {
	a := newAPI(account)
	return &Provider{
		api: a, actions: &poller{api: a}, cluster: cluster, config: config, pools: maps.Clone(pools),
		seenServers: map[int64]*hcloud.Server{}, plans: map[string]plan{}, placements: map[string]placement{},
	}
}

// WithDefaults fills in the image. The type and the locations stay as they are,
// since their defaults depend on what is on sale.
func (p Pool) WithDefaults() Pool {
	p.Image = cmp.Or(p.Image, "debian-13")
	return p
}

// enrol records servers that carry the cluster's label.
func (p *Provider) enrol(servers ...*hcloud.Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range servers {
		p.seenServers[s.ID] = s
	}
}

func (p *Provider) strike(id int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.seenServers, id)
}

func (p *Provider) enrolled(id int64) *hcloud.Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seenServers[id]
}

// serverOf returns the id of a node's oldest known server, or zero.
func (p *Provider) serverOf(node string) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	var oldest int64
	for id, server := range p.seenServers {
		if server.Labels[labelNode] == node && (oldest == 0 || id < oldest) {
			oldest = id
		}
	}
	return oldest
}

func formatID(id int64) string { return strconv.FormatInt(id, 10) }

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id <= 0 {
		return 0, fmt.Errorf("%q is not the id of a Hetzner server", text)
	}
	return id, nil
}
