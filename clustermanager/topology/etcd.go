package topology

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// Quorum is the majority of so many voters.
func Quorum(voters int) int { return voters/2 + 1 }

// EtcdSize returns how many members a cluster should have: as many as its spec
// says, else the largest odd number of its etcd nodes, else of its masters, at most five.
func EtcdSize(c spec.Cluster) int {
	if c.Etcd.Members > 0 {
		return c.Etcd.Members
	}
	size := c.Count(spec.Etcd)
	if size == 0 {
		size = min(c.Count(spec.Master), 5)
	}
	return size - (1 - size%2)
}

// rank orders nodes by how well they suit etcd: dedicated, master, worker.
func rank(n *state.Node) int {
	switch {
	case slices.Contains(n.Roles, spec.Etcd):
		return 0
	case n.IsMaster():
		return 1
	}
	return 2
}

// placeEtcd chooses the members, and marks who enters and who exits.
func (r *reconciler) placeEtcd() error {
	var candidates []*state.Node
	for i := range r.nodes {
		// A node that is down keeps its member, but is given none.
		n := &r.nodes[i]
		if pool, _ := r.spec.Pool(n.Pool); !n.Leaving && !n.IsBastion() && !n.Spare && pool.Autoscale == nil && (n.KeepsEtcd() || !r.hints.Down[n.Name]) {
			candidates = append(candidates, n)
		}
	}
	fits := func(n *state.Node) bool {
		return n.Name == r.hints.Replacement && n.Stage == state.Ready && (n.Etcd == "" || n.Etcd == state.Entering)
	}
	if r.hints.Replacement != "" && !slices.ContainsFunc(candidates, fits) {
		return fmt.Errorf("%s cannot take over: it must be a working node that stays, and holds no etcd member", r.hints.Replacement)
	}
	size := EtcdSize(r.spec)
	if len(candidates) < size {
		return fmt.Errorf("etcd should have %d members, and only %d nodes can hold one now", size, len(candidates))
	}

	chosen := map[*state.Node]bool{}
	inLocation := map[string]int{}
	for range size {
		best := slices.MinFunc(candidates, func(a, b *state.Node) int {
			return cmp.Or(
				first(a.Name == r.hints.Replacement, b.Name == r.hints.Replacement),
				cmp.Compare(rank(a), rank(b)),
				first(a.KeepsEtcd(), b.KeepsEtcd()),
				first(a.HasEtcd(), b.HasEtcd()),
				first(!r.hints.Down[a.Name], !r.hints.Down[b.Name]),
				first(a.Replaces != "", b.Replaces != ""),
				first(a.Stage == state.Ready, b.Stage == state.Ready),
				cmp.Compare(inLocation[a.Location], inLocation[b.Location]),
			)
		})
		chosen[best] = true
		inLocation[best.Location]++
		candidates = slices.DeleteFunc(candidates, func(n *state.Node) bool { return n == best })
	}
	for _, n := range candidates {
		if rank(n) < 2 && slices.ContainsFunc(r.nodes, func(replacement state.Node) bool {
			return replacement.Name == r.hints.Replacement && rank(&replacement) > rank(n)
		}) {
			return fmt.Errorf("%s cannot take over: etcd goes to dedicated nodes first, then masters, so it belongs on %s", r.hints.Replacement, n.Name)
		}
	}

	for i := range r.nodes {
		switch n := &r.nodes[i]; {
		case chosen[n] && !n.KeepsEtcd():
			n.Etcd = state.Entering
		case !chosen[n] && n.HasEtcd():
			n.Etcd = state.Exiting
		}
	}
	return nil
}

// MayStop says whether a voter can be stopped for a while. One that is already
// down always can, so repairs are never forbidden. So can a lone one, since
// nothing could stand in for it.
func MayStop(healthy map[string]bool, name string) error {
	if !healthy[name] || len(healthy) == 1 {
		return nil
	}
	return enough(healthy, name, Quorum(len(healthy)))
}

// MayRemove says whether a voter can leave for good. The vote needs today's
// quorum, and those who remain need theirs.
func MayRemove(healthy map[string]bool, name string) error {
	if _, votes := healthy[name]; !votes {
		return nil
	}
	if len(healthy) == 1 {
		return fmt.Errorf("%s is the last etcd member", name)
	}
	if err := enough(healthy, "", Quorum(len(healthy))); err != nil {
		return err
	}
	return enough(healthy, name, Quorum(len(healthy)-1))
}

// enough checks that, but for one voter, need are healthy.
func enough(healthy map[string]bool, without string, need int) error {
	var down []string
	up := 0
	for name, ok := range healthy {
		if !ok {
			down = append(down, name)
		} else if name != without {
			up++
		}
	}
	if up >= need {
		return nil
	}
	slices.Sort(down)
	if without == "" {
		return fmt.Errorf("etcd has no quorum: %d healthy of the %d that it needs (down: %v)", up, need, down)
	}
	return fmt.Errorf("without %s, etcd would have %d healthy of the %d members that it needs (down: %v)", without, up, need, down)
}
