package state

import (
	"net/netip"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/wireguard"
)

// OperatorPeer is one of an operator's machines, as a peer of every node.
type OperatorPeer struct {
	Machine string `json:"machine"`
	// SSHKey is the operator's. The operator peer goes when that does.
	SSHKey string `json:"sshKey"`
	// Address is that of the first of Keys, which are public. The others' follow it.
	Address netip.Addr `json:"address"`
	Keys    []string   `json:"keys"`
}

// Addresses returns the mesh's address plan.
func (s *State) Addresses() wireguard.Plan {
	addresses := s.Spec.Ranges().Plan(nil)
	for _, operatorPeer := range s.OperatorPeers {
		addresses.OperatorPeers = append(addresses.OperatorPeers, operatorPeer.Address)
	}
	return addresses
}

// NeedsTemporarySSH reports whether SSH must stay open to a cloud node, because hk has yet
// to prove the way in that the spec leaves.
func (s *State) NeedsTemporarySSH(n Node) bool {
	wanted := s.Spec.Access
	return n.Provider != "" && wanted.LimitsSSH() && (!n.Access.LimitsSSH() || wanted.Mode == spec.Mesh && n.Access.Mode != spec.Mesh)
}
