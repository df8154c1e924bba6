package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/hk/hk/provisioner"
)

// Create implements provisioner.Provider. The port comes first: only one server
// can have it, and the server boots with its security group and floating IP in place.
func (p *Provider) Create(ctx context.Context, order provisioner.Order, say func(string)) (none provisioner.Machine, err error) {
	p.mu.Lock()
	planned, quoted := p.plans[order.Node]
	ready := p.site
	p.mu.Unlock()
	if !quoted || ready.network == "" {
		return none, fmt.Errorf("no order for %s was quoted and prepared", order.Node)
	}
	if say == nil {
		say = func(string) {}
	}
	s, err := p.plugIn(ctx, order, ready)
	if err != nil {
		return none, err
	}

	// One that an earlier run left in ERROR may take the first try.
	for _, zone := range append(planned.zones, planned.zones[0]) {
		made, orderErr := ensure(ctx, p.api, "server "+order.Node, func() ([]server, error) {
			return p.listServers(ctx, p.owns, func(s server) bool { return s.node() == order.Node })
		}, func() (*server, error) {
			say(fmt.Sprintf("ordering a %s in %s", planned.Type, zone))
			var made server
			return &made, servers.Create(ctx, p.nova, p.orderForm(order, planned, zone, s.ports[0].ID, ready.key), servers.SchedulerHintOpts{Group: ready.groups[order.Node]}).ExtractInto(&made)
		})
		if err = orderErr; err != nil {
			// A floating IP is billed. It stays only if the server may exist after all.
			if status := answer(err).Actual; status == http.StatusBadRequest || status == http.StatusForbidden {
				break
			}
			return none, err
		}
		say("waiting for server " + made.ID + " to start")
		if made, err = p.awaitStart(ctx, made.ID); err != nil {
			return none, err
		} else if made.running() {
			return p.machine(s, *made), p.follow(ctx, *made)
		}
		err = fmt.Errorf("server %s ended in ERROR: %s", order.Node, cmp.Or(made.Fault.Message, "OpenStack gives no reason"))
		say(fmt.Sprintf("%v; deleting it", err))
		if failure := p.deleteServer(ctx, made.ID); failure != nil {
			return none, fmt.Errorf("%w; it may still be billed: %w", err, failure)
		}
	}
	return none, errors.Join(err, p.release(ctx, order.Node))
}

// plugIn returns a survey of only the node's port, floating IP and temporary SSH rule.
func (p *Provider) plugIn(ctx context.Context, order provisioner.Order, ready site) (s survey, err error) {
	behind := []string{ready.firewall}
	if order.Open {
		sshRule, err := p.sshRule(ctx)
		if err != nil {
			return s, err
		}
		behind, s.firewalls = append(behind, sshRule), []groups.SecGroup{{ID: sshRule, Name: p.name("door")}}
	}
	port, err := ensure(ctx, p.api, "port "+order.Node, func() ([]ports.Port, error) { return p.listPorts(ctx, order.Node) }, func() (*ports.Port, error) {
		return ports.Create(ctx, p.neutron, ports.CreateOpts{
			Name: order.Node, Description: p.mark(), NetworkID: ready.network, FixedIPs: []ports.IP{{SubnetID: ready.subnet}}, SecurityGroups: &behind,
		}).Extract()
	})
	if err != nil {
		return s, err
	}
	// An earlier run may have made it without the temporary SSH rule.
	for _, group := range where(behind, func(id string) bool { return !slices.Contains(port.SecurityGroups, id) }) {
		if err := p.putBehind(ctx, order.Node, group, true); err != nil {
			return s, err
		}
		port.SecurityGroups = append(port.SecurityGroups, group)
	}
	if s.ports = []ports.Port{*port}; p.config.Network.Direct {
		return s, nil
	}
	floating, err := p.float(ctx, order.Node, port.ID, ready.external)
	if err == nil {
		s.floating = []floatingips.FloatingIP{*floating}
	}
	return s, err
}

func (p *Provider) orderForm(order provisioner.Order, planned plan, zone, port, key string) servers.CreateOptsBuilder {
	form := servers.CreateOpts{
		Name: order.Node, FlavorRef: planned.flavor.ID, ImageRef: planned.image, AvailabilityZone: zone,
		Networks: []servers.Network{{Port: port}}, UserData: []byte(order.UserData), Tags: []string{p.tag()},
		Metadata: p.metadata(provisioner.Machine{Node: order.Node, Pool: order.Pool, Quote: planned.Quote}),
	}
	if form.Metadata[keyHostKey] = order.HostKey; p.established.Load() {
		form.Metadata[keyEstablished] = "true"
	}
	if v := p.pools[order.Pool].Volume; v != nil {
		form.ImageRef, form.BlockDevice = "", []servers.BlockDevice{{
			SourceType: servers.SourceImage, UUID: planned.image, DestinationType: servers.DestinationVolume,
			VolumeSize: v.Size, VolumeType: v.Type, DeleteOnTermination: true,
		}}
	}
	return keypairs.CreateOptsExt{CreateOptsBuilder: form, KeyName: key}
}

// awaitStart returns the server once it runs or is in ERROR. It starts one that is off.
func (p *Provider) awaitStart(ctx context.Context, id string) (found *server, err error) {
	started := false
	err = p.await(ctx, "server "+id, func() (done bool, err error) {
		switch found, err = p.getServer(ctx, id); {
		case found == nil:
			return false, cmp.Or(err, errors.New("it vanished"))
		case found.Status == "SHUTOFF" && !started:
			err = servers.Start(ctx, p.nova, id).Err
			started = err == nil
			return false, err
		case found.running(), found.Status == "ERROR":
			return true, nil
		case found.Status != "BUILD" && found.Status != "SHUTOFF":
			return false, fmt.Errorf("it is %s: bring it back, or delete it", found.Status)
		}
		return false, nil
	})
	return found, err
}
