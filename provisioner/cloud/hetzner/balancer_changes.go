package hetzner

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
)

// change is one of the SDK's actions on a balancer, with its argument.
func change[T any](d *driver, b *hcloud.LoadBalancer, what string, request func(context.Context, *hcloud.LoadBalancer, T) (*hcloud.Action, *hcloud.Response, error), argument T) cloud.Change {
	return cloud.Repair(d.act(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) { return request(ctx, b, argument) }), "load balancer %s: %s", b.Name, what)
}

func (d *driver) relabel(b *hcloud.LoadBalancer, what string, labels map[string]string) cloud.Change {
	return cloud.Repair(func(ctx context.Context) error {
		return failure(d.client.LoadBalancer.Update(ctx, b, hcloud.LoadBalancerUpdateOpts{Labels: labels}))
	}, "load balancer %s: %s", b.Name, what)
}

// targets selects the pools' servers by their labels, so that the targets follow the pools while hk is off.
func (d *driver) targets(order provisioner.BalancerOrder) string {
	return fmt.Sprintf("%s=%s,%s in (%s)", labelID, d.Cluster.ID, labelPool, strings.Join(slices.Sorted(slices.Values(order.Pools)), ","))
}

// repairs returns what makes a balancer that exists the one that was ordered.
func (d *driver) repairs(b *hcloud.LoadBalancer, order provisioner.BalancerOrder) (changes []cloud.Change) {
	client, private := &d.client.LoadBalancer, d.network() != nil
	if labels := d.balancerLabels(b.Labels, order); b.Labels[labelID] == "" {
		changes = append(changes, d.relabel(b, "take it over from the cluster that kept it", labels).Billed())
	} else if !maps.Equal(labels, b.Labels) {
		changes = append(changes, d.relabel(b, fmt.Sprint("keep to ", order.Keep), labels))
	}
	if b.LoadBalancerType.Name != order.Type {
		changes = append(changes, change(d, b, "type "+order.Type, client.ChangeType, hcloud.LoadBalancerChangeTypeOpts{LoadBalancerType: &hcloud.LoadBalancerType{Name: order.Type}}).Interrupting())
	}
	if private && !d.describeBalancer(b).Source.IsValid() {
		changes = append(changes, change(d, b, "join the private network", client.AttachToNetwork, hcloud.LoadBalancerAttachToNetworkOpts{Network: d.network()}))
	}
	changes = append(changes, d.repairListeners(b, order.Listeners)...)
	selects := func(t hcloud.LoadBalancerTarget) bool {
		return t.LabelSelector != nil && t.LabelSelector.Selector == d.targets(order)
	}
	if !slices.ContainsFunc(b.Targets, selects) {
		changes = append(changes, change(d, b, "aim at the pools "+provisioner.Choices(order.Pools), client.AddLabelSelectorTarget,
			hcloud.LoadBalancerAddLabelSelectorTargetOpts{Selector: d.targets(order), UsePrivateIP: &private}))
	}
	return append(changes, d.dropTargets(b, cloud.Where(b.Targets, func(t hcloud.LoadBalancerTarget) bool { return !selects(t) || t.UsePrivateIP != private }))...)
}

func (d *driver) dropTargets(b *hcloud.LoadBalancer, targets []hcloud.LoadBalancerTarget) (changes []cloud.Change) {
	for _, t := range targets {
		switch client := &d.client.LoadBalancer; {
		case t.LabelSelector != nil:
			changes = append(changes, change(d, b, "drop the target "+t.LabelSelector.Selector, client.RemoveLabelSelectorTarget, t.LabelSelector.Selector))
		case t.Server != nil:
			changes = append(changes, change(d, b, "drop the target server "+formatID(t.Server.Server.ID), client.RemoveServerTarget, t.Server.Server))
		default:
			changes = append(changes, change(d, b, "drop the target "+t.IP.IP, client.RemoveIPTarget, net.ParseIP(t.IP.IP)))
		}
	}
	return changes
}

func (d *driver) repairListeners(b *hcloud.LoadBalancer, wanted []provisioner.Listener) (changes []cloud.Change) {
	const tcp = hcloud.LoadBalancerServiceProtocolTCP
	missing := slices.Clone(wanted)
	for _, service := range b.Services {
		has := provisioner.Listener{Port: service.ListenPort, Target: service.DestinationPort, ProxyProtocol: service.Proxyprotocol}
		if check := service.HealthCheck; check.HTTP != nil && check.Protocol != tcp {
			has.ReadyPath = check.HTTP.Path
		}
		if i := slices.Index(missing, has); i >= 0 && service.Protocol == tcp && service.HealthCheck.Port == has.Target {
			missing = slices.Delete(missing, i, i+1)
		} else {
			changes = append(changes, change(d, b, fmt.Sprint("drop the listener on port ", has.Port), d.client.LoadBalancer.DeleteService, has.Port).Interrupting())
		}
	}
	for _, l := range missing {
		check := &hcloud.LoadBalancerAddServiceOptsHealthCheck{Protocol: tcp, Port: &l.Target, Interval: new(checkEvery * time.Second), Timeout: new((checkEvery - 1) * time.Second), Retries: new(1)}
		if l.ReadyPath != "" {
			check.Protocol = hcloud.LoadBalancerServiceProtocolHTTP
			check.HTTP = &hcloud.LoadBalancerAddServiceOptsHealthCheckHTTP{Domain: new(""), Path: &l.ReadyPath, TLS: new(true), StatusCodes: []string{"200"}}
		}
		changes = append(changes, change(d, b, fmt.Sprintf("pass port %d to %d", l.Port, l.Target), d.client.LoadBalancer.AddService,
			hcloud.LoadBalancerAddServiceOpts{Protocol: tcp, ListenPort: &l.Port, DestinationPort: &l.Target, Proxyprotocol: &l.ProxyProtocol, HealthCheck: check}))
	}
	return changes
}

// dismissal deletes a balancer, or lets go of one that is to be kept.
func (d *driver) dismissal(b *hcloud.LoadBalancer) []cloud.Change {
	if b.Labels[labelKeep] == "" {
		return []cloud.Change{cloud.Repair(d.act(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			result, reply, err := d.client.LoadBalancer.DeleteWithResult(ctx, b)
			return result.Action, reply, err
		}), "load balancer %s: delete it, with its address", b.Name).Destroying()}
	}
	changes := d.dropTargets(b, b.Targets)
	for _, on := range b.PrivateNet {
		changes = append(changes, change(d, b, "leave the private network", d.client.LoadBalancer.DetachFromNetwork, hcloud.LoadBalancerDetachFromNetworkOpts{Network: on.Network}))
	}
	labels := maps.Clone(b.Labels)
	delete(labels, labelID)
	return append(changes, d.relabel(b, "let go of it, so that it stays and is still billed", labels).Interrupting())
}
