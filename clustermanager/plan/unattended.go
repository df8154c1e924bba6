package plan

import (
	"slices"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
)

// OnlySafe keeps the steps that nobody need be asked about: they restart,
// remove and order nothing, and build on none that does. It returns a line for
// each step that it keeps, and for each that it does not.
func (p *Plan) OnlySafe() (safe, unsafe []string) {
	harmless := []any{
		steps.Prepare{}, steps.Balance{}, steps.Route{}, steps.Packages{}, steps.Download{}, steps.Apply{},
		steps.Peers{}, steps.SetAccess{}, steps.Authority{}, steps.Register{}, steps.Addons{}, steps.Dismiss{}, steps.Publish{}, steps.TryBucket{},
	}
	held := map[*graph.Step]bool{}
	for _, s := range p.Graph {
		held[s] = !s.Meeting() && !s.Does(harmless...) && !p.waiting[s.Node] || s.Disrupts() || s.Does(steps.Balance{}) && s.Has(graph.Create) || steps.PrecedesRemoval(s) ||
			slices.ContainsFunc(s.Needs, func(need *graph.Step) bool { return held[need] })
	}
	dropped, _ := p.Graph.Keep(func(s *graph.Step) bool { return !held[s] })
	return lines(p.Graph), lines(dropped)
}

// lines names the steps that change something, each with its first change.
func lines(steps graph.Graph) []string {
	var list []string
	for _, s := range steps {
		if len(s.Changes) > 0 {
			list = append(list, s.Label()+" ("+s.Changes[0].What+")")
		}
	}
	return list
}

// Reset plans only a power cycle.
func Reset(n state.Node) Plan {
	p := &planner{}
	p.add(&track{Node: n}, steps.PowerCycle{}.Plan())
	return Plan{Graph: p.graph}
}
