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
func (c *Cluster) OperatorPeer() (state.Guest, bool) {
	s := c.State()
	if len(s.Guests) == 0 {
		return state.Guest{}, false
	}
	seed, err := c.Store.Seed()
	key := seed.Key(s.ID, 0).PublicKey().String()
	if i := slices.IndexFunc(s.Guests, func(g state.Guest) bool { return slices.Contains(g.Keys, key) }); i >= 0 && err == nil {
		return s.Guests[i], true
	}
	return state.Guest{}, false
}

// AddOperatorPeer puts this machine in the state, under the SSH key that it is using.
func (c *Cluster) AddOperatorPeer(dryRun bool) error {
	s := c.State()
	owner := s.AuthorizedKey
	if len(s.Spec.Operators) > 0 && c.SSHKeys != nil {
		owner = c.SSHKeys.AuthorizedKey()
	}
	guests := slices.Clone(s.Guests)
	guest, enrolled := c.OperatorPeer()
	if enrolled {
		guests[slices.IndexFunc(guests, func(g state.Guest) bool { return g.Address == guest.Address })].SSHKey = owner
		return c.Live.Update(func(s *state.State) { s.Guests = guests })
	}

	if theirs := slices.DeleteFunc(slices.Clone(guests), func(g state.Guest) bool { return g.SSHKey != owner }); len(theirs) >= machinesEach {
		idle := slices.MinFunc(theirs, func(a, b state.Guest) int { return c.lastVisit(a).Compare(c.lastVisit(b)) })
		guests = slices.DeleteFunc(guests, func(g state.Guest) bool { return g.Address == idle.Address })
		c.notef("an SSH key may have %d machines on the mesh, so %s, which has been away longest, loses its place", machinesEach, idle.Machine)
	}
	var seats []wireguard.Seat
	for _, n := range s.Nodes {
		seats = append(seats, n.Seat)
	}
	address, err := (&state.State{Spec: s.Spec, Guests: guests}).Addresses().NextGuest(seats)
	var seed wireguard.Seed
	if err == nil && !dryRun {
		seed, err = c.Store.MakeSeed()
	}
	if err != nil {
		return provisioner.Refuse(err)
	}
	machine, _ := os.Hostname()
	guests = append(guests, state.Guest{Machine: machine, SSHKey: owner, Address: address, Keys: seed.PublicKeys(s.ID)})
	return c.Live.Update(func(s *state.State) { s.Guests = guests })
}

// lastVisit returns the guest's latest handshake with any node.
func (c *Cluster) lastVisit(guest state.Guest) (last time.Time) {
	for _, n := range c.State().Nodes {
		if facts := c.Facts(n.Name); facts != nil && facts.Mesh != nil {
			for _, visit := range facts.Mesh.Visits {
				if slices.Contains(guest.Keys, visit.Key) && visit.Time.After(last) {
					last = visit.Time
				}
			}
		}
	}
	return last
}
