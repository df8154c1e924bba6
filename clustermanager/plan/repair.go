package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
)

// Dead reports whether a node does not answer, and the cluster or the cloud
// misses it too. One that only hk cannot reach is not dead.
func (o Observation) Dead(n state.Node) bool {
	switch object, registered := o.Nodes[n.Name]; {
	case o.Silent[n.Name] == nil || !n.Member():
		return false
	case o.Gone[n.Name] || o.Off[n.Name]:
		return true
	case n.HasKubelet():
		return o.Nodes != nil && (!registered || object.NotReady() != nil)
	}
	missed := false
	for _, facts := range o.Facts {
		if facts.Mesh != nil && !slices.Contains(facts.Mesh.Stale, n.MeshKey) {
			return false
		}
		missed = missed || facts.Mesh != nil
	}
	return missed
}

// CutOff says why hk may be the one that is cut off, or returns nil.
func (o Observation) CutOff(s *state.State) error {
	masters := s.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() })
	answering := len(slices.DeleteFunc(slices.Clone(masters), func(n state.Node) bool { return o.Facts[n.Name] == nil }))
	if answering < topology.Quorum(len(masters)) {
		return fmt.Errorf("only %d of %d masters answer, and the fault may be on this side", answering, len(masters))
	}
	return nil
}

// Outage says why so many nodes are silent that the cause is not theirs, or returns nil.
func (o Observation) Outage(s *state.State) error {
	if silent := len(s.Where(func(n state.Node) bool { return n.Member() && o.Silent[n.Name] != nil })); silent > max(1, len(s.Nodes)/5) {
		return fmt.Errorf("%d of %d nodes are silent at once", silent, len(s.Nodes))
	}
	return nil
}

// MayRepair says why a daemon must not power-cycle or replace the node now, or returns nil.
func MayRepair(s *state.State, o Observation, kind state.Command, n state.Node, now time.Time) error {
	pool, _ := s.Spec.Pool(n.Pool)
	switch {
	case pool.AutoRepair == nil || n.Server == nil:
		return errors.New("its pool has no autoRepair")
	case !s.AtRest():
		return errors.New("another change is under way")
	case o.CutOff(s) != nil:
		return o.CutOff(s)
	case o.Outage(s) != nil:
		return o.Outage(s)
	case o.Nodes == nil:
		return errors.New("no API server can confirm that it is dead")
	case !o.Dead(n):
		return errors.New("the cluster still hears from it")
	}
	for _, other := range s.Where(state.Node.IsControl) {
		if trouble := o.Trouble(other); trouble != nil && other.Name != n.Name && n.IsControl() && kind == state.ReplaceNode {
			return fmt.Errorf("%s is not well either, and the quorum must not be risked", other.Name)
		}
	}
	spent := 0
	for _, r := range s.Repairs {
		if r.Kind == kind && r.Pool == n.Pool && now.Sub(r.Time) < state.RepairMemory {
			spent++
		}
	}
	if spent >= pool.AutoRepair.Limit() {
		return fmt.Errorf("the pool %s has reached its dailyLimit of %d", n.Pool, pool.AutoRepair.Limit())
	}
	return nil
}
