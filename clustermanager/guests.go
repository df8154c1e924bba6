package clustermanager

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/wireguard"
)

// machinesEach is how many machines one SSH key may have on the mesh. Every CI run may be a new one.
const machinesEach = 6

// guest returns this machine's entry, if it has one.
func (c *cluster) guest() (state.Guest, bool) {
	s := c.state()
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

// wantGuests drops the guests of keys that went, and adds this machine if it needs the mesh.
func (ch *Change) wantGuests() error {
	s := ch.state()
	_, enrolled := ch.guest()
	// A dry run shows the new peer only as a part of the move to the mesh, which is no drift of its own making.
	moving := slices.ContainsFunc(s.Nodes, func(n state.Node) bool { return n.Access.Mode != spec.Mesh })
	if enrolled || s.Spec.Access.Mode == spec.Mesh && (!ch.options.DryRun || moving) {
		if err := ch.addGuest(ch.options.DryRun); err != nil {
			return err
		}
	}
	return ch.live.Update(func(s *state.State) {
		keys := s.Keys()
		s.Guests = slices.DeleteFunc(slices.Clone(s.Guests), func(g state.Guest) bool { return !slices.Contains(keys, g.SSHKey) })
	})
}

// addGuest puts this machine in the state, under the SSH key that it is using.
func (c *cluster) addGuest(dryRun bool) error {
	s := c.state()
	owner := s.AuthorizedKey
	if len(s.Spec.Operators) > 0 && c.keys != nil {
		owner = c.keys.AuthorizedKey()
	}
	guests := slices.Clone(s.Guests)
	guest, enrolled := c.guest()
	if enrolled {
		guests[slices.IndexFunc(guests, func(g state.Guest) bool { return g.Address == guest.Address })].SSHKey = owner
		return c.live.Update(func(s *state.State) { s.Guests = guests })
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
	return c.live.Update(func(s *state.State) { s.Guests = guests })
}

// lastVisit returns the guest's latest handshake with any node.
func (c *cluster) lastVisit(guest state.Guest) (last time.Time) {
	for _, n := range c.state().Nodes {
		if facts := c.facts(n.Name); facts != nil && facts.Mesh != nil {
			for _, visit := range facts.Mesh.Visits {
				if slices.Contains(guest.Keys, visit.Key) && visit.Time.After(last) {
					last = visit.Time
				}
			}
		}
	}
	return last
}

// halfEnrolled reports whether a cluster at rest has a node that lacks a peer or the state, as after an enrol that was cut short.
func (c *cluster) halfEnrolled(ctx context.Context) bool {
	s := c.state()
	if s.Operation != nil {
		return false
	}
	c.observeNodes(ctx, everyNode)
	roster := plan.Roster(s)
	return !c.stateShared() || slices.ContainsFunc(s.Nodes, func(n state.Node) bool {
		facts := c.facts(n.Name)
		return facts != nil && facts.Mesh != nil && facts.Mesh.Peers != roster.Digest(n.MeshKey)
	})
}

// enrol makes this machine a peer of every node that answers. The caller holds
// the cluster's lock. An unfinished operation stays as it is.
func (c *cluster) enrol(ctx context.Context) error {
	if _, listed := c.operatorName(c.state().Spec); !listed {
		return refusef("your key is not in the operators of %s, so this machine cannot join its mesh", c.name())
	}
	c.observeNodes(ctx, everyNode)
	ch := &Change{cluster: c, command: state.Connect, before: c.state()}
	if err := cmp.Or(ctx.Err(), ch.checkWriter(), c.addGuest(false)); err != nil {
		return err
	}
	ch.plan = plan.Welcome(plan.Input{State: c.state(), Seen: c.seen})
	return ch.Run(ctx, events.NewService())
}
