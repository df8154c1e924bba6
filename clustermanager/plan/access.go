package plan

import (
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/steps"
)

// setAccess changes who reaches the node from outside, once hk has proved that it still does.
func (p *planner) setAccess(t *track, wanted spec.Access, ready step) step {
	if t.Access.Equal(wanted) && !p.Seen.Open[t.Name] {
		return ready
	}
	return p.add(t, steps.SetAccess{}.Plan(t.Node, wanted).In(Network), ready, t.hostKey, p.prepared)
}

// checkAccess refuses a new list of ranges that would shut the operator out.
func (p *planner) checkAccess() error {
	wanted, warned := p.State.Spec.Access, false
	for _, t := range where(p.tracks, func(t *track) bool { return p.answers(t) && !t.Access.Equal(wanted) && !t.Hidden() }) {
		if err := desired.Admits(wanted, t.Name, t.facts); err != nil {
			return err
		}
		if from := desired.Caller(t.facts); t.IsMaster() && !warned && wanted.Mode != spec.Mesh && from.IsValid() && !desired.Within(from, wanted.APISources()) {
			p.warnf("access.api does not have your address, %s: reach the API with hk cluster tunnel", from)
			warned = true
		}
	}
	return nil
}

// Welcome plans only that the nodes get their peers, for an operator peer that is new.
func Welcome(in Input) Plan {
	p := &planner{Input: in}
	for _, n := range in.State.Nodes {
		if facts := in.Seen.Facts[n.Name]; facts != nil && facts.Mesh != nil {
			p.add(&track{Node: n}, steps.Peers{}.PlanEnrolment())
		}
	}
	return Plan{Graph: p.graph}
}
