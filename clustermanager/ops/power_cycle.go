package ops

import (
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

var powerCycleCommand = state.Define("power-cycle", state.Traits{Scope: state.PowerOnly})

// PowerCycle plans a hard reboot of a dead node's server.
func PowerCycle(node string) engine.Request {
	return engine.Request{Command: powerCycleCommand, Words: node, Edit: func(d *engine.Draft) error {
		n, err := cluster.NodeOf(d.Before, node)
		if err != nil {
			return err
		}
		return countRepair(d, powerCycleCommand, n)
	}}
}

// countRepair asks the rules again, by the observation that the change itself took, and counts it against the pool's limit.
func countRepair(d *engine.Draft, kind state.Command, n state.Node) error {
	now := time.Now().UTC().Truncate(time.Second)
	if err := plan.MayRepair(d.Before, d.Seen, kind, n, now); err != nil {
		return provisioner.Refusef("%s is left alone: %w", n.Name, err)
	}
	if d.Seen.Interrupted(n) {
		return nil
	}
	// Another daemon may have acted since this one looked.
	pool, _ := d.Spec.Pool(n.Pool)
	if slices.ContainsFunc(d.Before.Repairs, func(r state.Repair) bool { return r.Node == n.Name && now.Sub(r.Time) < pool.AutoRepair.Wait() }) {
		return provisioner.Refusef("%w has just rebooted %s", state.ErrBusy, n.Name)
	}
	d.Mark = func(s *state.State) {
		s.Repairs = slices.DeleteFunc(slices.Clone(s.Repairs), func(r state.Repair) bool { return now.Sub(r.Time) > state.RepairMemory })
		s.Repairs = append(s.Repairs, state.Repair{Kind: kind, Node: n.Name, Pool: n.Pool, Time: now})
	}
	return nil
}
