package cloud

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/terraform"
)

// groupSize is how many servers Hetzner lets one placement group have, and Nova's usual quota for that.
const groupSize = 10

// A Group keeps the servers of one pool on different hosts.
type Group struct {
	ID, Name, Pool string
	Members        int
}

// Place gives each order a place in one of its pool's groups, and returns the id of that by
// the node. Lacking has the groups that must be made for the rest, with those of the smallest pools first:
// masters and etcd must not lose theirs to workers. name returns that of a pool's group with a number.
func Place(orders []provisioner.Order, groups []Group, name func(parts ...string) string) (places map[string]string, lacking []Group) {
	places, waiting := map[string]string{}, map[string][]string{}
	for _, order := range orders {
		waiting[order.Pool] = append(waiting[order.Pool], order.Node)
	}
	for _, pool := range slices.SortedFunc(maps.Keys(waiting), func(a, b string) int { return cmp.Or(len(waiting[a])-len(waiting[b]), cmp.Compare(a, b)) }) {
		nodes := waiting[pool]
		for _, g := range Where(groups, func(g Group) bool { return g.Pool == pool }) {
			for ; g.Members < groupSize && len(nodes) > 0; g.Members++ {
				places[nodes[0]], nodes = g.ID, nodes[1:]
			}
		}
		for number, left := 1, len(nodes); left > 0; number++ {
			if next := name(pool, strconv.Itoa(number)); !slices.ContainsFunc(groups, func(g Group) bool { return g.Name == next }) {
				lacking, left = append(lacking, Group{Name: next, Pool: pool}), left-groupSize
			}
		}
	}
	return places, lacking
}

// Tens returns the pool and the number of each group that the Machines need in a module.
func (s Scope) Tens() (groups [][2]string) {
	for _, m := range s.Machines {
		if group := [2]string{m.Pool, terraform.Tens(m.Node)}; !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}
