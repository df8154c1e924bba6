package plan

import (
	"github.com/hk/hk/clustermanager/steps"
)

// rotate moves a rotation to its next stage, once every node is at this one.
// That marks nodes for renewal, which the next plan does.
func (p *planner) rotate() {
	if p.State.Rotating() && !p.restoring() {
		p.add(nil, steps.Advance{}.Plan(p.State.Rotation).In(Masters), p.settled, p.joined, p.ended(p.graph...))
	}
}

// dismiss takes their rights from those who are not operators.
func (p *planner) dismiss() {
	// A backup brings back the bindings that it holds.
	if users := p.wants.Dismissed(p.Seen.Admins); len(users) > 0 || p.State.Restore != nil && len(p.wants.Operators) > 0 {
		p.add(nil, steps.Dismiss{}.Plan(users).In(AddonsPhase), p.established)
	}
}
