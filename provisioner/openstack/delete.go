package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"github.com/hk/hk/provisioner"
)

// Delete implements provisioner.Provider. Addresses that an interruption leaves behind are drift.
func (p *Provider) Delete(ctx context.Context, id string) error {
	found, err := p.ownServer(ctx, id)
	if found == nil {
		return err
	}
	if err := p.deleteServer(ctx, id); err != nil {
		return err
	}
	// A stray of the same name must not take the node's addresses with it.
	var namesakes []server
	if err := p.repeat(ctx, "list servers", func() (err error) {
		namesakes, err = p.listServers(ctx, p.owns, func(s server) bool { return s.node() == found.node() })
		return err
	}); err != nil || len(namesakes) > 0 || found.node() == "" {
		return err
	}
	return errors.Join(p.release(ctx, found.node()), p.follow(ctx, *found))
}

func (p *Provider) deleteServer(ctx context.Context, id string) error {
	if err := p.remove(ctx, "server "+id, func() error { return servers.Delete(ctx, p.nova, id).Err }); err != nil {
		return err
	}
	return p.await(ctx, "server "+id+" to go", func() (bool, error) {
		found, err := p.getServer(ctx, id)
		return found == nil, err
	})
}

// shared is in the order of removal. The security group, which Find goes by, is last.
func (p *Provider) shared(s survey) (all []provisioner.Removable) {
	add := func(kind, name, id string, request func(context.Context) error) {
		all = append(all, provisioner.Removable{Resource: provisioner.Resource{Kind: kind, Name: name, ID: id}, Remove: func(ctx context.Context) error {
			return p.remove(ctx, "it", func() error { return request(ctx) })
		}})
	}
	for _, b := range s.balancers {
		all = append(all, provisioner.Removable{Resource: provisioner.Resource{Kind: "load balancer", Name: b.Name, ID: b.ID}, Remove: func(ctx context.Context) error { return p.deleteBalancer(ctx, b) }})
	}
	for _, f := range s.floating {
		add("floating IP", f.FloatingIP, f.ID, func(ctx context.Context) error { return floatingips.Delete(ctx, p.neutron, f.ID).Err })
	}
	for _, port := range s.ports {
		add("port", port.Name, port.ID, func(ctx context.Context) error { return ports.Delete(ctx, p.neutron, port.ID).Err })
	}
	for _, subnet := range s.subnets {
		add("subnet", subnet.Name, subnet.ID, func(ctx context.Context) error { return p.deleteSubnet(ctx, subnet) })
	}
	for _, r := range s.routers {
		add("router", r.Name, r.ID, func(ctx context.Context) error { return routers.Delete(ctx, p.neutron, r.ID).Err })
	}
	for _, n := range s.networks {
		add("network", n.Name, n.ID, func(ctx context.Context) error { return networks.Delete(ctx, p.neutron, n.ID).Err })
	}
	for _, g := range s.spreads {
		add("server group", g.Name, g.ID, func(ctx context.Context) error { return servergroups.Delete(ctx, p.nova, g.ID).Err })
	}
	for _, name := range s.keys {
		add("key pair", name, name, func(ctx context.Context) error { return keypairs.Delete(ctx, p.nova, name, nil).Err })
		all[len(all)-1].OfUser = true
	}
	for _, g := range s.firewalls {
		add("security group", g.Name, g.ID, func(ctx context.Context) error { return groups.Delete(ctx, p.neutron, g.ID).Err })
	}
	return all
}

// deleteSubnet does not take the router from one in which somebody else has a port.
func (p *Provider) deleteSubnet(ctx context.Context, subnet subnets.Subnet) error {
	others, err := all(ctx, ports.List(p.neutron, ports.ListOpts{NetworkID: subnet.NetworkID}), ports.ExtractPorts, func(port ports.Port) bool {
		return port.NetworkID == subnet.NetworkID && !strings.HasPrefix(port.DeviceOwner, "network:")
	})
	if len(others) > 0 {
		return fmt.Errorf("the port %s (%s) in it is not hk's: delete what has it", others[0].ID, cmp.Or(others[0].Name, others[0].DeviceOwner))
	} else if err != nil {
		return err
	}
	links, err := p.routerPorts(ctx, subnet.NetworkID)
	for _, link := range links {
		err = cmp.Or(err, unlessMissing(routers.RemoveInterface(ctx, p.neutron, link.DeviceID, routers.RemoveInterfaceOpts{SubnetID: subnet.ID}).Err))
	}
	if err != nil {
		return err
	}
	return subnets.Delete(ctx, p.neutron, subnet.ID).Err
}

// Destroy implements provisioner.Provider.
func (p *Provider) Destroy(ctx context.Context) error {
	s, err := p.survey(ctx)
	if err != nil {
		return err
	}
	var remaining []string
	for _, server := range s.servers {
		remaining = append(remaining, server.Name)
	}
	if len(remaining) > 0 {
		return fmt.Errorf("the cluster still has servers, which are billed: %s", provisioner.Choices(remaining))
	}
	for _, r := range p.shared(s) {
		if err := r.Remove(ctx); err != nil {
			return fmt.Errorf("%s %s (id %s) is left, with what it needs: %w", r.Kind, r.Name, r.ID, err)
		}
	}
	return nil
}

// Leftovers implements provisioner.Provider. A load balancer counts if it is in the network that hk made.
func (p *Provider) Leftovers(ctx context.Context, machineIDs []string) (left []provisioner.Resource, err error) {
	s, err := p.survey(ctx)
	for _, server := range where(s.servers, func(s server) bool { return slices.Contains(machineIDs, s.ID) }) {
		for _, v := range server.Volumes {
			if !v.Deleted {
				left = append(left, provisioner.Resource{Kind: "volume", Name: "of " + server.Name, ID: v.ID})
			}
		}
	}
	if len(s.networks) == 0 || p.octavia == nil {
		return left, err
	}
	var others []loadbalancers.LoadBalancer
	err = p.repeat(ctx, "list load balancers", func() (err error) {
		others, err = all(ctx, loadbalancers.List(p.octavia, nil), loadbalancers.ExtractLoadBalancers, func(b loadbalancers.LoadBalancer) bool {
			return b.VipNetworkID == s.networks[0].ID && b.Description != p.mark()
		})
		return err
	})
	for _, b := range others {
		left = append(left, provisioner.Resource{Kind: "load balancer", Name: b.Name, ID: b.ID})
	}
	if answer(err).Actual == http.StatusForbidden {
		return left, nil
	}
	return left, err
}
