// Package hetzner describes Hetzner Cloud to the reconciler.
package hetzner

import (
	"context"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/cloud/hetzner/config"
	tf "github.com/hk/hk/provisioner/terraform"
)

// driver is one project, and what it holds for the cluster.
type driver struct {
	cloud.Scope
	*poller
	token     string
	config    config.Config
	pools     provisioner.Pools
	priceList *cloud.Cache[prices]

	servers   []server
	firewalls []*hcloud.Firewall
	groups    []*hcloud.PlacementGroup
	keys      []*hcloud.SSHKey
	networks  []*hcloud.Network
	balancers []*hcloud.LoadBalancer
	// These have the whole project's.
	allServers   []*hcloud.Server
	allFirewalls []*hcloud.Firewall
	allGroups    []*hcloud.PlacementGroup
	allNetworks  []*hcloud.Network
	allBalancers []*hcloud.LoadBalancer

	prices    prices
	locations []*hcloud.Location
	// key is the operator's, whoever uploaded it, and places has the name of each order's placement group.
	key    *hcloud.SSHKey
	places map[string]string
}

// New returns the provider for a cluster's Hetzner pools. It sends no request.
func New(account Account, cluster provisioner.Cluster, settings config.Config, pools provisioner.Pools) provisioner.Provider {
	return cloud.New(&driver{poller: &poller{client: account.API()}, token: account.Token, config: settings, pools: pools, priceList: &cloud.Cache[prices]{}}, cluster, pools)
}

func (d *driver) Connect(context.Context) error { return checkTokenText(d.token) }

func (d *driver) Fork(scope cloud.Scope) cloud.Driver[server] {
	fork := *d
	fork.Scope = scope
	return &fork
}

// Kinds has the firewall first. It says that the cluster is established and in this project, so it goes last.
func (d *driver) Kinds() []cloud.Kind {
	return []cloud.Kind{d.firewallKind(), d.groupKind(), d.keyKind(), d.networkKind(), d.balancerKind(), d.priceLookup()}
}

func (d *driver) Describe(inv *provisioner.Inventory) {
	inv.NATGateway = natGateway(d.network())
	if f := d.firewall(""); f != nil {
		inv.Closed = len(cloud.Blocked(openings(f), d.Cluster.TemporarySSH)) > 0
	}
	for _, b := range d.balancers {
		inv.Balancers = append(inv.Balancers, d.describeBalancer(b))
	}
	for _, order := range d.Cluster.Balancers {
		price, _ := d.prices.balancer(d.resolve(order))
		inv.BalancersMonthly = inv.BalancersMonthly.Plus(price)
	}
	if len(d.balancers)+len(d.Cluster.Balancers) > 0 {
		inv.HealthCheckDelay = 2 * checkEvery * time.Second
	}
}

func (d *driver) Leftovers(ctx context.Context, servers []server) (left []provisioner.Resource, err error) {
	among := func(s *hcloud.Server) bool {
		return s != nil && slices.ContainsFunc(servers, func(ours server) bool { return ours.ID == s.ID })
	}
	var aimed func(hcloud.LoadBalancerTarget) bool
	aimed = func(t hcloud.LoadBalancerTarget) bool {
		// A label selector lists the servers that it matches as its own targets.
		return t.Server != nil && among(t.Server.Server) || slices.ContainsFunc(t.Targets, aimed)
	}
	volumes, err := d.client.Volume.All(ctx)
	for _, v := range volumes {
		if among(v.Server) && v.Labels[labelID] != d.Cluster.ID {
			left = append(left, provisioner.Resource{Kind: "volume", Name: v.Name, ID: formatID(v.ID)})
		}
	}
	for _, b := range d.allBalancers {
		if slices.ContainsFunc(b.Targets, aimed) && b.Labels[labelID] != d.Cluster.ID {
			left = append(left, provisioner.Resource{Kind: "load balancer", Name: b.Name, ID: formatID(b.ID)})
		}
	}
	return left, err
}

// resource adds one to a module, with the name that hk would give it.
func (d *driver) resource(m *tf.Module, kind string, labels map[string]string, parts ...string) tf.Block {
	return m.Resource(kind, slices.Concat([]string{d.Cluster.Name}, parts)...).Set("name", tf.Text(d.name(parts...))).Set("labels", tf.Labels(labels))
}

func require(m *tf.Module) { m.Require("hcloud", "hetznercloud/hcloud", "~> 1.56") }
