package clustermanager

import (
	"context"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/terraform"
)

// Terraform returns the HCL of a cluster's cloud resources, as its spec or the
// file wants them. Servers that exist stay as they are, and so do those of
// nodes that are to leave, until they have.
func (m *Manager) Terraform(ctx context.Context, name string, file *spec.Cluster, options Options) ([]byte, error) {
	if file != nil {
		file = new(file.Clone())
		file.Infrastructure = spec.External
	}
	options.DryRun, options.rosterOnly = true, true
	ch, err := m.Apply(ctx, name, file, options)
	if err != nil {
		return nil, err
	}
	defer ch.Close()
	s := ch.state()
	if !s.Spec.IsExternal() {
		return nil, refusef("hk made the infrastructure of %s, and Terraform would make a second one", name)
	} else if len(s.Providers) == 0 {
		return nil, refusef("%s has no cloud pool, so there is nothing for Terraform to make", name)
	}
	var module terraform.Module
	for _, provider := range slices.Sorted(slices.Values(s.Providers)) {
		machines, err := ch.wantedMachines(ctx, provider)
		if err != nil {
			return nil, err
		}
		if cloud, pools := s.Spec.Cloud(provider); len(machines) > 0 {
			// A pool that has left the file still has its servers.
			_, before := ch.before.Spec.Cloud(provider)
			for name, pool := range before {
				if pools[name] == nil {
					pools[name] = pool
				}
			}
			cloud.Terraform(&module, ch.identity(provider, s), pools, machines)
		}
	}
	return module.Bytes(), nil
}

// wantedMachines describes the servers of the roster in one cloud, in the order of their names.
func (ch *Change) wantedMachines(ctx context.Context, provider string) ([]provisioner.Machine, error) {
	orders := slices.DeleteFunc(ch.orders(provider), func(o provisioner.Order) bool { return ch.state().Node(o.Node).Server != nil })
	quotes, err := ch.clouds[provider].(provisioner.External).Cloud.Quote(ctx, orders)
	if err != nil {
		return nil, err
	}
	var machines []provisioner.Machine
	for i, order := range orders {
		machines = append(machines, provisioner.Machine{Node: order.Node, Pool: order.Pool, Quote: quotes[i]})
	}
	for _, machine := range ch.seen.Clouds[provider].Machines {
		if n := ch.state().Node(machine.Node); n != nil && n.Server != nil && n.Server.ID == machine.ID {
			machines = append(machines, machine)
		}
	}
	slices.SortFunc(machines, func(a, b provisioner.Machine) int { return strings.Compare(a.Node, b.Node) })
	return machines, nil
}
