package clustermanager

import (
	"context"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
)

// Mend plans the part of an apply that nobody need be asked about.
func (m *Manager) Mend(ctx context.Context, name string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.Mend, repeats: true, edit: func(w *wish) error {
		if !w.now.AtRest() {
			return refusef("%s is in the middle of a change: finish that with hk cluster apply %[1]s", name)
		}
		return nil
	}}, options)
}

// PowerCycle plans a hard reboot of a dead node's server.
func (m *Manager) PowerCycle(ctx context.Context, name, node string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.PowerCycle, words: node, edit: func(w *wish) error {
		n, err := nodeOf(w.now, node)
		if err != nil {
			return err
		}
		return w.repair(state.PowerCycle, n)
	}}, options)
}

// repair asks the rules again, by the look that the change itself took, and counts it against the pool's limit.
func (w *wish) repair(kind state.Command, n state.Node) error {
	now := time.Now().UTC().Truncate(time.Second)
	if err := plan.MayRepair(w.now, w.seen, kind, n, now); err != nil {
		return refusef("%s is left alone: %w", n.Name, err)
	}
	// Another daemon may have acted since this one looked.
	pool, _ := w.spec.Pool(n.Pool)
	if slices.ContainsFunc(w.now.Repairs, func(r state.Repair) bool { return r.Node == n.Name && now.Sub(r.Time) < pool.AutoRepair.Wait() }) {
		return refusef("%w has just rebooted %s", state.ErrBusy, n.Name)
	}
	w.mark = func(s *state.State) {
		s.Repairs = slices.DeleteFunc(slices.Clone(s.Repairs), func(r state.Repair) bool { return now.Sub(r.Time) > state.RepairMemory })
		s.Repairs = append(s.Repairs, state.Repair{Kind: kind, Node: n.Name, Pool: n.Pool, Time: now})
	}
	return nil
}

// Resume plans the rest of an operation.
func (m *Manager) Resume(ctx context.Context, name string, o state.Operation, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: o.Kind, words: o.Request, edit: func(*wish) error {
		return refusef("the %s of %s has ended meanwhile", o.Kind, name)
	}}, options)
}
