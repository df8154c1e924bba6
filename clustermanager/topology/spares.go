package topology

import (
	"cmp"
	"slices"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// spares returns those of a pool that stay, with the ones that could join soonest first.
func (r *reconciler) spares(pool string) []*state.Node {
	var spares []*state.Node
	for i := range r.nodes {
		if n := &r.nodes[i]; n.Pool == pool && n.Spare && !n.Leaving {
			spares = append(spares, n)
		}
	}
	slices.SortStableFunc(spares, func(a, b *state.Node) int {
		return cmp.Or(first(!r.hints.Down[a.Name], !r.hints.Down[b.Name]), first(a.Waiting(), b.Waiting()), first(!a.Stopped, !b.Stopped))
	})
	return spares
}

// suits reports whether a spare is a server that its pool would order now.
func suits(pool spec.Pool, n state.Node) bool {
	return n.Server == nil || pool.Fits(n.Server.Type, n.Server.Image) && pool.Allows(n.Location)
}

// takeSpare has one join, in the location if that is given, or returns nil.
func (r *reconciler) takeSpare(pool spec.Pool, location string) *state.Node {
	for _, n := range r.spares(pool.Name) {
		// A host has no other to stand in for it, so it is worth waiting for.
		if suits(pool, *n) && cmp.Or(location, n.Location) == n.Location && (!r.hints.Down[n.Name] || n.Host != nil) {
			n.Spare, n.Automatic, r.taken[pool.Name] = false, false, true
			return n
		}
	}
	return nil
}

// fitSpares gives a cloud pool as many as it should have, and as its max has room for.
func (r *reconciler) fitSpares(pool spec.Pool) error {
	if pool.Provider() == "" {
		return nil
	}
	count := func(match func(state.Node) bool) int {
		return len(slices.DeleteFunc(slices.Clone(r.nodes), func(n state.Node) bool { return n.Pool != pool.Name || !match(n) }))
	}
	wanted, has := pool.Spares.Count, count(func(n state.Node) bool { return n.Returning })
	if pool.Autoscale != nil {
		wanted = min(wanted, pool.Size()-len(r.staying(pool.Name)))
	}
	resized := r.hints.Fill || r.hints.Sizes[pool.Name] > 0
	for _, n := range r.spares(pool.Name) {
		if lost := r.hints.Fill && r.hints.Lost[n.Name]; lost || n.Name == r.hints.Remove || r.hints.Fill && !suits(pool, *n) || resized && has >= wanted {
			n.Leaving, n.Automatic = true, lost
		} else {
			has++
		}
	}
	lacking := wanted - has
	if pool.Autoscale != nil {
		lacking = min(lacking, pool.Size()-count(func(state.Node) bool { return true }))
	}
	if !r.hints.Fill && !r.taken[pool.Name] || r.hints.Backoff[pool.Name] {
		return nil
	}
	for range lacking {
		if err := r.add(pool, state.Node{Name: r.nextName(pool.Name), Spare: true, Automatic: true}); err != nil {
			return err
		}
	}
	return nil
}
