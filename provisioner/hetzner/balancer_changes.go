package hetzner

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

// checkEvery is the shortest interval that Hetzner allows between health checks.
const checkEvery = 3 * time.Second

type balancerRequest func(context.Context) (*hcloud.Action, *hcloud.Response, error)

func (p *Provider) cloudChange(b *hcloud.LoadBalancer, change provisioner.Change, request balancerRequest) provisioner.CloudChange {
	change.What = "load balancer " + b.Name + ": " + change.What
	return provisioner.CloudChange{Change: change, Do: func(ctx context.Context) error {
		return p.actOnce(ctx, change.What, func() (*hcloud.Action, *hcloud.Response, error) { return request(ctx) })
	}}
}

func (p *Provider) relabel(b *hcloud.LoadBalancer, change provisioner.Change, labels map[string]string) provisioner.CloudChange {
	return p.cloudChange(b, change, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
		_, resp, err := p.api.LoadBalancer.Update(ctx, b, hcloud.LoadBalancerUpdateOpts{Labels: labels})
		return nil, resp, err
	})
}

// balancerLabels lays hk's over the user's own. The mark of an established cluster is left to what cannot be kept.
func (p *Provider) balancerLabels(has map[string]string, order provisioner.BalancerOrder) map[string]string {
	labels := withLabel(has, labelBalancer, string(order.Purpose))
	labels[labelCluster], labels[labelID], labels[labelKeep] = p.cluster.Name, p.cluster.ID, "true"
	if !order.Keep {
		delete(labels, labelKeep)
	}
	return labels
}

func sourceOn(b *hcloud.LoadBalancer, network *hcloud.Network) netip.Addr {
	for _, on := range b.PrivateNet {
		if on.Network.ID == network.ID {
			return addressOf(on.IP)
		}
	}
	return netip.Addr{}
}

// repairs returns what makes a balancer that exists the one that was ordered.
func (p *Provider) repairs(b *hcloud.LoadBalancer, order provisioner.BalancerOrder, network *hcloud.Network) (changes []provisioner.CloudChange) {
	client := &p.api.LoadBalancer
	if labels := p.balancerLabels(b.Labels, order); !p.owns(b.Labels) {
		changes = append(changes, p.relabel(b, provisioner.Change{What: "take it over from the cluster that kept it", Makes: true}, labels))
	} else if !maps.Equal(labels, b.Labels) {
		changes = append(changes, p.relabel(b, provisioner.Change{What: fmt.Sprint("keep to ", order.Keep)}, labels))
	}
	if b.LoadBalancerType.Name != order.Type {
		changes = append(changes, p.cloudChange(b, provisioner.Change{What: "type " + order.Type, Interrupts: true}, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return client.ChangeType(ctx, b, hcloud.LoadBalancerChangeTypeOpts{LoadBalancerType: &hcloud.LoadBalancerType{Name: order.Type}})
		}))
	}
	if network != nil && !sourceOn(b, network).IsValid() {
		changes = append(changes, p.cloudChange(b, provisioner.Change{What: "join the private network"}, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return client.AttachToNetwork(ctx, b, hcloud.LoadBalancerAttachToNetworkOpts{Network: network})
		}))
	}
	return slices.Concat(changes, p.repairListeners(b, order.Listeners), p.repairTargets(b, order.Pools, network != nil))
}

// targets returns the selector of the pools' servers.
func (p *Provider) targets(pools []string) string {
	return fmt.Sprintf("%s=%s,%s in (%s)", labelID, p.cluster.ID, labelPool, strings.Join(slices.Sorted(slices.Values(pools)), ","))
}

// repairTargets aims by labels, so that the targets follow the pools while hk is off.
func (p *Provider) repairTargets(b *hcloud.LoadBalancer, pools []string, private bool) (changes []provisioner.CloudChange) {
	selector := p.targets(pools)
	selects := func(t hcloud.LoadBalancerTarget) bool {
		return t.LabelSelector != nil && t.LabelSelector.Selector == selector
	}
	if !slices.ContainsFunc(b.Targets, selects) {
		changes = append(changes, p.cloudChange(b, provisioner.Change{What: "aim at the pools " + provisioner.Choices(pools)}, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return p.api.LoadBalancer.AddLabelSelectorTarget(ctx, b, hcloud.LoadBalancerAddLabelSelectorTargetOpts{Selector: selector, UsePrivateIP: &private})
		}))
	}
	return append(changes, p.dropTargets(b, func(t hcloud.LoadBalancerTarget) bool { return selects(t) && t.UsePrivateIP == private })...)
}

func (p *Provider) dropTargets(b *hcloud.LoadBalancer, stays func(hcloud.LoadBalancerTarget) bool) (changes []provisioner.CloudChange) {
	for _, t := range slices.DeleteFunc(slices.Clone(b.Targets), stays) {
		changes = append(changes, p.cloudChange(b, provisioner.Change{What: "drop a target of type " + string(t.Type)}, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			switch {
			case t.LabelSelector != nil:
				return p.api.LoadBalancer.RemoveLabelSelectorTarget(ctx, b, t.LabelSelector.Selector)
			case t.Server != nil:
				return p.api.LoadBalancer.RemoveServerTarget(ctx, b, t.Server.Server)
			}
			address, _ := netip.ParseAddr(t.IP.IP)
			return p.api.LoadBalancer.RemoveIPTarget(ctx, b, address.AsSlice())
		}))
	}
	return changes
}

func (p *Provider) repairListeners(b *hcloud.LoadBalancer, wanted []provisioner.Listener) (changes []provisioner.CloudChange) {
	missing := slices.Clone(wanted)
	for _, service := range b.Services {
		has := provisioner.Listener{Port: service.ListenPort, Target: service.DestinationPort, ProxyProtocol: service.Proxyprotocol}
		if check := service.HealthCheck; check.HTTP != nil && check.Protocol != hcloud.LoadBalancerServiceProtocolTCP {
			has.ReadyPath = check.HTTP.Path
		}
		if i := slices.Index(missing, has); i >= 0 && service.Protocol == hcloud.LoadBalancerServiceProtocolTCP && service.HealthCheck.Port == has.Target {
			missing = slices.Delete(missing, i, i+1)
			continue
		}
		changes = append(changes, p.cloudChange(b, provisioner.Change{What: fmt.Sprint("drop the listener on port ", has.Port), Interrupts: true}, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return p.api.LoadBalancer.DeleteService(ctx, b, has.Port)
		}))
	}
	for _, l := range missing {
		check := &hcloud.LoadBalancerAddServiceOptsHealthCheck{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: &l.Target, Interval: new(checkEvery), Timeout: new(checkEvery - time.Second), Retries: new(1),
		}
		if l.ReadyPath != "" {
			check.Protocol = hcloud.LoadBalancerServiceProtocolHTTP
			check.HTTP = &hcloud.LoadBalancerAddServiceOptsHealthCheckHTTP{Path: &l.ReadyPath, TLS: new(true), StatusCodes: []string{"200"}}
		}
		changes = append(changes, p.cloudChange(b, provisioner.Change{What: fmt.Sprintf("pass port %d to %d", l.Port, l.Target)}, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return p.api.LoadBalancer.AddService(ctx, b, hcloud.LoadBalancerAddServiceOpts{
				Protocol: hcloud.LoadBalancerServiceProtocolTCP, ListenPort: &l.Port, DestinationPort: &l.Target, Proxyprotocol: &l.ProxyProtocol, HealthCheck: check,
			})
		}))
	}
	return changes
}

// dismissal deletes a balancer, or lets go of one that is to be kept.
func (p *Provider) dismissal(b *hcloud.LoadBalancer) []provisioner.CloudChange {
	if b.Labels[labelKeep] == "" {
		return []provisioner.CloudChange{p.cloudChange(b, provisioner.Change{What: "delete it, with its address", Removes: true}, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			result, resp, err := p.api.LoadBalancer.DeleteWithResult(ctx, b)
			return result.Action, resp, err
		})}
	}
	changes := p.dropTargets(b, func(hcloud.LoadBalancerTarget) bool { return false })
	for _, on := range b.PrivateNet {
		changes = append(changes, p.cloudChange(b, provisioner.Change{What: "leave the private network"}, func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return p.api.LoadBalancer.DetachFromNetwork(ctx, b, hcloud.LoadBalancerDetachFromNetworkOpts{Network: on.Network})
		}))
	}
	labels := maps.Clone(b.Labels)
	delete(labels, labelID)
	return append(changes, p.relabel(b, provisioner.Change{What: "let go of it, so that it stays and is still billed", Interrupts: true}, labels))
}
