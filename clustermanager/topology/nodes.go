// Package topology has the rules of a cluster's shape, as pure functions: which
// nodes there should be, which of them hold etcd, and which may stop.
package topology

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/wireguard"
)

// Hints steer the choices that the spec leaves open.
type Hints struct {
	// Down has the nodes that do not work. They are the first to go, and the last to get etcd.
	Down map[string]bool
	// Remove names the node that a lower count must take.
	Remove string
	// Replace names nodes to replace, though the spec has no quarrel with them.
	Replace []string
	// Hold keeps Outdated nodes as they are.
	Hold bool
	// Replacement names the node that must get the etcd member of one that leaves.
	Replacement string
	// Sizes has what a command asks of autoscaled pools. The others of those keep their size.
	Sizes map[string]int
	// Fill brings each autoscaled pool into its range, and gives each pool its spares. Without it, only those that are taken are replaced.
	Fill bool
	// Lost has the spares that are of no more use, and Backoff the pools that get no new ones now.
	Lost, Backoff map[string]bool
	// Movable has the nodes whose successor may be a spare in another location.
	Movable map[string]bool
	// OperatorPeers has the addresses from which the mesh is not the nodes'.
	OperatorPeers []netip.Addr
	// Offered has, by pool, the names of servers that exist and are no nodes. New nodes take them first.
	Offered map[string][]string
}

// Reconcile returns the list of nodes that leads to the spec: new nodes are added as
// Planned, surplus ones are marked Leaving, and etcd is placed. Nodes are
// replaced in turn, so it begins a replacement only while nothing else changes.
func Reconcile(c spec.Cluster, allNodes []state.Node, hints Hints) ([]state.Node, error) {
	r := &reconciler{spec: c, nodes: slices.Clone(allNodes), hints: hints, taken: map[string]bool{}}
	for i := range r.nodes {
		if _, kept := c.Pool(r.nodes[i].Pool); !kept {
			r.nodes[i].Leaving, r.nodes[i].Returning = true, false
		}
	}
	for _, pool := range c.Pools {
		fit := r.fitHosts
		if pool.Provider() != "" {
			fit = r.fitSize
		}
		if err := fit(pool); err != nil {
			return nil, err
		}
	}
	for _, name := range hints.Replace {
		if err := r.replace(name); err != nil {
			return nil, err
		}
	}
	for _, pool := range c.Pools {
		if err := r.fitSpares(pool); err != nil {
			return nil, err
		}
	}
	if err := r.placeEtcd(); err != nil {
		return nil, err
	}
	if outdated := Outdated(c, r.nodes); len(outdated) > 0 && !hints.Hold && !slices.ContainsFunc(r.nodes, state.Node.InMotion) {
		return Reconcile(c, r.nodes, Hints{Down: hints.Down, Replace: outdated[:1], Backoff: hints.Backoff, Movable: hints.Movable, OperatorPeers: hints.OperatorPeers})
	}
	return r.nodes, nil
}

// Outdated names the nodes whose server is not of their pool's type or image.
func Outdated(c spec.Cluster, allNodes []state.Node) []string {
	var names []string
	for _, n := range allNodes {
		pool, _ := c.Pool(n.Pool)
		if n.Server != nil && n.Host == nil && !n.Leaving && !n.Spare && !pool.Fits(n.Server.Type, n.Server.Image) {
			names = append(names, n.Name)
		}
	}
	return names
}

type reconciler struct {
	spec  spec.Cluster
	nodes []state.Node
	hints Hints
	// taken has the pools that have lost a spare to a node.
	taken map[string]bool
}

// staying returns the pool's nodes that are neither leaving nor spares. The pointers last until the next add.
func (r *reconciler) staying(pool string) []*state.Node {
	var nodes []*state.Node
	for i := range r.nodes {
		if n := &r.nodes[i]; n.Pool == pool && !n.Leaving && !n.Spare {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (r *reconciler) fitHosts(pool spec.Pool) error {
	for i := range r.nodes {
		if n := &r.nodes[i]; n.Pool == pool.Name && !slices.ContainsFunc(pool.Hosts, func(h spec.Host) bool { return h.Name == n.Name }) {
			n.Leaving, n.Returning = true, false
		}
	}
	for _, host := range pool.Hosts {
		i := slices.IndexFunc(r.nodes, func(n state.Node) bool { return n.Name == host.Name })
		if i < 0 {
			if err := r.add(pool, state.Node{Name: host.Name, Host: &host, Address: host.Address, Spare: pool.Autoscale != nil}); err != nil {
				return err
			}
			continue
		}
		// Its pool gave it its roles, so it comes back to no other.
		n := &r.nodes[i]
		if n.Leaving && !n.Returning && (n.Pool != pool.Name || !r.callBack(n)) {
			return fmt.Errorf("%s is being removed: let that finish, then add it again", host.Name)
		}
		n.Host, n.Address = &host, host.Address
	}
	return r.fitSize(pool)
}

// size returns how many nodes a pool should have.
func (r *reconciler) size(pool spec.Pool) int {
	has := len(r.staying(pool.Name))
	switch asked, given := r.hints.Sizes[pool.Name]; {
	case pool.Autoscale == nil:
		return pool.Size()
	case given:
		return asked
	case r.hints.Fill:
		return min(max(has, pool.Autoscale.Min), pool.Size())
	}
	return has
}

func (r *reconciler) fitSize(pool spec.Pool) error {
	nodes, size := r.staying(pool.Name), r.size(pool)
	for i := range r.nodes {
		if n := &r.nodes[i]; n.Pool == pool.Name && len(nodes) < size && r.callBack(n) {
			nodes = append(nodes, n)
		}
	}
	for range size - len(nodes) {
		if r.takeSpare(pool, "") != nil {
			continue
		} else if pool.Provider() == "" {
			return fmt.Errorf("the pool %s has no spare host left: let the removals in it finish, or add a host to it", pool.Name)
		}
		if err := r.add(pool, state.Node{Name: r.nextName(pool.Name)}); err != nil {
			return err
		}
	}
	if len(nodes) <= size {
		return nil
	}
	// Who goes: the one named, then the unfinished, the broken, those without etcd, and the newest.
	slices.Reverse(nodes)
	slices.SortStableFunc(nodes, func(a, b *state.Node) int {
		return cmp.Or(
			first(a.Name == r.hints.Remove, b.Name == r.hints.Remove),
			first(a.Stage != state.Ready, b.Stage != state.Ready),
			first(r.hints.Down[a.Name], r.hints.Down[b.Name]),
			first(!a.HasEtcd(), !b.HasEtcd()),
		)
	})
	for _, n := range nodes[:len(nodes)-size] {
		n.Leaving, n.Returning, n.Automatic = true, pool.Provider() == "", false
	}
	return nil
}

// callBack keeps a node whose removal stopped early, as when it could not be drained.
func (r *reconciler) callBack(n *state.Node) bool {
	replaced := slices.ContainsFunc(r.nodes, func(other state.Node) bool { return other.Replaces == n.Name })
	if !n.Leaving || n.Stage != state.Ready || replaced || r.hints.Down[n.Name] {
		return false
	}
	n.Leaving, n.Returning, n.Automatic = false, false, false
	return true
}

// replace adds a node's successor, in the same location, since volumes cannot move.
func (r *reconciler) replace(name string) error {
	i := slices.IndexFunc(r.nodes, func(n state.Node) bool { return n.Name == name })
	if i < 0 {
		return fmt.Errorf("the cluster has no node %s", name)
	}
	old := r.nodes[i]
	if old.Leaving {
		return nil
	}
	if old.Host != nil && old.Provider != "" {
		return fmt.Errorf("the infrastructure is external, so hk cannot order a successor for %s: add a node to its pool, then remove this one", name)
	} else if old.Host != nil {
		return fmt.Errorf("%s is your own host, and hk cannot order another: put the new host in its place in the cluster file, and apply that", name)
	}
	r.nodes[i].Leaving, r.nodes[i].Automatic = true, false
	pool, _ := r.spec.Pool(old.Pool)
	if old.Spare {
		r.taken[pool.Name] = true
		return nil
	}
	successor := state.Node{Name: r.nextName(pool.Name), Replaces: name}
	if old.Provider == pool.Provider() && pool.Allows(old.Location) {
		successor.Location = old.Location
	}
	spare := r.takeSpare(pool, successor.Location)
	if spare == nil && r.hints.Movable[name] {
		spare = r.takeSpare(pool, "")
	}
	if spare != nil {
		spare.Replaces = name
		return nil
	}
	return r.add(pool, successor)
}

func (r *reconciler) add(pool spec.Pool, n state.Node) error {
	taken := make([]wireguard.Allocation, len(r.nodes))
	for i, other := range r.nodes {
		taken[i] = other.Allocation
	}
	allocation, err := r.spec.Ranges().Plan(r.hints.OperatorPeers).Next(taken)
	n.Pool, n.Roles, n.Provider, n.Stage, n.Allocation = pool.Name, pool.Roles, pool.Provider(), state.Planned, allocation
	r.nodes = append(r.nodes, n)
	return err
}

var offeredName = regexp.MustCompile(`^\d{2,4}$`)

// nextName takes a server that is offered, or numbers a new one after the highest in its pool.
func (r *reconciler) nextName(pool string) string {
	prefix := r.spec.Name + "-" + pool + "-"
	for _, name := range slices.Sorted(slices.Values(r.hints.Offered[pool])) {
		if offeredName.MatchString(strings.TrimPrefix(name, prefix)) && strings.HasPrefix(name, prefix) &&
			!slices.ContainsFunc(r.nodes, func(n state.Node) bool { return n.Name == name }) {
			return name
		}
	}
	highest := 0
	for _, n := range r.nodes {
		if suffix, ok := strings.CutPrefix(n.Name, prefix); ok && n.Pool == pool {
			number, _ := strconv.Atoi(suffix)
			highest = max(highest, number)
		}
	}
	return fmt.Sprintf("%s%02d", prefix, highest+1)
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
