package state

import (
	"net/netip"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/wireguard"
)

// Guest is one of an operator's machines, as a peer of every node.
type Guest struct {
	Machine string `json:"machine"`
	// SSHKey is the operator's. The guest goes when that does.
	SSHKey string `json:"sshKey"`
	// Address is that of the first of Keys, which are public. The others' follow it.
	Address netip.Addr `json:"address"`
	Keys    []string   `json:"keys"`
}

// Addresses returns the mesh's address plan.
func (s *State) Addresses() wireguard.Plan {
	ranges := s.Spec.Ranges()
	addresses := wireguard.Plan{Mesh: ranges.Mesh, Pods: ranges.Pods}
	for _, guest := range s.Guests {
		addresses.Guests = append(addresses.Guests, guest.Address)
	}
	return addresses
}

// Ajar reports whether SSH must stay open to a cloud node, because hk has yet
// to prove the way in that the spec leaves.
func (s *State) Ajar(n Node) bool {
	wanted := s.Spec.Access
	return n.Provider != "" && wanted.LimitsSSH() && (!n.Access.LimitsSSH() || wanted.Mode == spec.Mesh && n.Access.Mode != spec.Mesh)
}
