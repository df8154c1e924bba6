package inspect

import (
	"time"

	"github.com/hk/hk/clustermanager/state"
)

// AutoscaleStatus is what the state says of the pools that the autoscaler looks after.
type AutoscaleStatus struct {
	Pools        []PoolStatus `json:"pools"`
	MonthlyLimit int          `json:"monthlyLimit,omitempty"`
	// Backoffs are those that hold now, and Decisions the latest.
	Backoffs  []state.Backoff  `json:"backoffs,omitempty"`
	Decisions []state.Decision `json:"decisions,omitempty"`
}

// PoolStatus is one pool's size. Min and Max are the same if it only has spares.
type PoolStatus struct {
	Name   string `json:"name"`
	Nodes  int    `json:"nodes"`
	Spares int    `json:"spares"`
	Min    int    `json:"min"`
	Max    int    `json:"max"`
}

func autoscaleStatus(s *state.State, now time.Time) *AutoscaleStatus {
	if !s.Spec.Elastic() {
		return nil
	}
	status := &AutoscaleStatus{MonthlyLimit: s.Spec.Autoscale.MonthlyLimit, Decisions: s.Scaling.Decisions}
	for _, p := range s.Spec.Pools {
		pool := PoolStatus{Name: p.Name, Nodes: s.PoolSize(p.Name), Spares: len(s.Spares(p.Name)), Min: p.Size(), Max: p.Size()}
		if p.Autoscale != nil {
			pool.Min = p.Autoscale.Min
		}
		if p.Elastic() {
			status.Pools = append(status.Pools, pool)
		}
	}
	for _, b := range s.Scaling.Backoffs {
		if now.Before(b.Until) {
			status.Backoffs = append(status.Backoffs, b)
		}
	}
	return status
}
