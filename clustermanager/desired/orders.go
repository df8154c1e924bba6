package desired

import (
	"slices"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/remote"
)

// ProvidersOf adds the clouds of a spec's pools to those that are known.
func ProvidersOf(c spec.Cluster, known []string) []string {
	names := slices.Clone(known)
	for _, pool := range c.Pools {
		if name := pool.Provider(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// OrderFor returns what to ask a cloud for, as a node's server.
func OrderFor(s *state.State, n state.Node) provisioner.Order {
	order := provisioner.Order{Node: n.Name, Pool: n.Pool, Location: n.Location, Open: s.NeedsTemporarySSH(n)}
	if n.Choice != nil {
		order.Only = n.Choice.Type
	}
	if n.IsMaster() {
		order.Least = provisioner.MasterSize()
	}
	// A pool keeps the type and the image that it began with, whatever a newer hk prefers.
	servers := s.Servers(n.Pool)
	if order.Type = state.CheapestType(servers); len(servers) > 0 {
		order.Image = servers[len(servers)-1].Image
	}
	return order
}

// UserData returns what a new server boots with, and the pin of the host key in it.
func UserData(s *state.State, values spec.Values, n state.Node) (string, remote.Pin, error) {
	private, public, pin, err := remote.NewHostKey()
	if err != nil {
		return "", pin, err
	}
	own := values.Content(s.Spec.SettingsFor(n.Pool, n.ActualRoles()).CloudInit)
	data, err := component.UserData(private, public, own)
	return data, pin, err
}
