package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/hk/hk/provisioner"
)

// WantedMachines describes the nodes' servers in one cloud, in the order of their names.
func (ch *Change) WantedMachines(ctx context.Context, provider string) ([]provisioner.Machine, error) {
	orders := slices.DeleteFunc(ch.Orders(provider), func(o provisioner.Order) bool { return ch.State().Node(o.Node).Server != nil })
	quotes, err := ch.Clouds[provider].(provisioner.External).Cloud.Quote(ctx, orders)
	if err != nil {
		return nil, err
	}
	var machines []provisioner.Machine
	for i, order := range orders {
		machines = append(machines, provisioner.Machine{Node: order.Node, Pool: order.Pool, Quote: quotes[i]})
	}
	for _, machine := range ch.Seen.Clouds[provider].Machines {
		if n := ch.State().Node(machine.Node); n != nil && n.Server != nil && n.Server.ID == machine.ID {
			machine.Image = n.Server.Image
			machines = append(machines, machine)
		}
	}
	slices.SortFunc(machines, func(a, b provisioner.Machine) int { return strings.Compare(a.Node, b.Node) })
	return machines, nil
}
