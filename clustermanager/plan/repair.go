package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/state"
)

// MayRepair says why a daemon must not power-cycle or replace the node now, or returns nil.
func MayRepair(s *state.State, o cluster.Observation, kind state.Command, n state.Node, now time.Time) error {
	pool, _ := s.Spec.Pool(n.Pool)
	switch {
	case pool.AutoRepair == nil && !o.Interrupted(n) || n.Server == nil:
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
		if trouble := o.Trouble(other); trouble != nil && other.Name != n.Name && n.IsControl() && kind.Traits().ReplacesNode {
			return fmt.Errorf("%s is not well either, and the quorum must not be risked", other.Name)
		}
	}
	if o.Interrupted(n) { // that is no fault, and may happen any number of times
		return nil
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
