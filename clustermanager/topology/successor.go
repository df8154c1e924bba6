package topology

import (
	"slices"

	"github.com/hk/hk/clustermanager/state"
)

// Successor returns the node that takes the volumes of one that a backup had: that node itself if it is still
// there, else one of its pool. Lost nodes get different ones while there are enough, so that replicas stay apart.
func Successor(now, saved *state.State, name string) (state.Node, bool) {
	serves := func(n state.Node) bool { return n.HasKubelet() && n.Member() && !n.Leaving }
	if n := now.Node(name); n != nil && serves(*n) {
		return *n, true
	}
	var pool string
	if old := saved.Node(name); old != nil {
		pool = old.Pool
	}
	lost := saved.Where(func(n state.Node) bool {
		still := now.Node(n.Name)
		return n.Pool == pool && !n.Spare && (still == nil || !serves(*still))
	})
	for _, suits := range []func(state.Node) bool{func(n state.Node) bool { return n.Pool == pool }, state.Node.IsWorker, state.Node.IsMaster} {
		if candidates := now.Where(func(n state.Node) bool { return serves(n) && suits(n) }); len(candidates) > 0 {
			slices.SortStableFunc(candidates, func(a, b state.Node) int { return first(saved.Node(a.Name) == nil, saved.Node(b.Name) == nil) })
			return candidates[max(slices.IndexFunc(lost, func(n state.Node) bool { return n.Name == name }), 0)%len(candidates)], true
		}
	}
	return state.Node{}, false
}
