package cluster

import (
	"os"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/wireguard"
)

// machinesEach is how many machines one SSH key may have on the mesh. Every CI run may be a new one.
const machinesEach = 6

// OperatorPeer returns this machine's entry, if it has one.
func (c *Cluster) OperatorPeer() (state.OperatorPeer, bool) {
	s := c.State()
	if len(s.OperatorPeers) == 0 {
		return state.OperatorPeer{}, false
	}
	seed, err := c.Store.Seed()
	key := seed.Key(s.ID, 0).PublicKey().String()
	if i := slices.IndexFunc(s.OperatorPeers, func(g state.OperatorPeer) bool { return slices.Contains(g.Keys, key) }); i >= 0 && err == nil {
		return s.OperatorPeers[i], true
	}
	return state.OperatorPeer{}, false
}

// AddOperatorPeer puts this machine in the state, under the SSH key that it is using.
func (c *Cluster) AddOperatorPeer(dryRun bool) error {
	s := c.State()
	owner := s.AuthorizedKey
	if len(s.Spec.Operators) > 0 && c.SSHKeys != nil {
		owner = c.SSHKeys.AuthorizedKey()
	}
	operatorPeers := slices.Clone(s.OperatorPeers)
	operatorPeer, enrolled := c.OperatorPeer()
	if enrolled {
		operatorPeers[slices.IndexFunc(operatorPeers, func(g state.OperatorPeer) bool { return g.Address == operatorPeer.Address })].SSHKey = owner
		return c.Live.Update(func(s *state.State) { s.OperatorPeers = operatorPeers })
	}

	if theirs := slices.DeleteFunc(slices.Clone(operatorPeers), func(g state.OperatorPeer) bool { return g.SSHKey != owner }); len(theirs) >= machinesEach {
		idle := slices.MinFunc(theirs, func(a, b state.OperatorPeer) int { return c.lastVisit(a).Compare(c.lastVisit(b)) })
		operatorPeers = slices.DeleteFunc(operatorPeers, func(g state.OperatorPeer) bool { return g.Address == idle.Address })
		c.notef("an SSH key may have %d machines on the mesh, so %s, which has been away longest, loses its place", machinesEach, idle.Machine)
	}
	var allocations []wireguard.Allocation
	for _, n := range s.Nodes {
		allocations = append(allocations, n.Allocation)
	}
	address, err := (&state.State{Spec: s.Spec, OperatorPeers: operatorPeers}).Addresses().NextOperatorAddress(allocations)
	var seed wireguard.Seed
	if err == nil && !dryRun {
		seed, err = c.Store.MakeSeed()
	}
	if err != nil {
		return provisioner.Refuse(err)
	}
	machine, _ := os.Hostname()
	operatorPeers = append(operatorPeers, state.OperatorPeer{Machine: machine, SSHKey: owner, Address: address, Keys: seed.PublicKeys(s.ID)})
	return c.Live.Update(func(s *state.State) { s.OperatorPeers = operatorPeers })
}

// lastVisit returns the operator peer's latest handshake with any node.
func (c *Cluster) lastVisit(operatorPeer state.OperatorPeer) (last time.Time) {
	for _, n := range c.State().Nodes {
		if facts := c.Facts(n.Name); facts != nil && facts.Mesh != nil {
			for _, visit := range facts.Mesh.Visits {
				if slices.Contains(operatorPeer.Keys, visit.Key) && visit.Time.After(last) {
					last = visit.Time
				}
			}
		}
	}
	return last
}
