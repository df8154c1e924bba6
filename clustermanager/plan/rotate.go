package plan

import (
	"fmt"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/pki"
)

// rotate moves a rotation to its next stage, once every node is at this one.
// That marks nodes for renewal, which the next plan does.
func (p *planner) rotate() {
	r := p.State.Rotation
	if !p.State.Rotating() || p.restoring() {
		return
	}
	what := "the control plane of each master"
	switch r.Of {
	case pki.CAs:
		what = "etcd, the control plane and the kubelet of each node"
	case pki.ServiceAccountKey:
		what += ", and each kubelet"
	}
	s := graph.Step{Name: map[state.RotationStage]string{
		state.Trusted: "make a new " + string(r.Of), state.Used: "use the new " + string(r.Of), state.Refreshed: "refresh tokens",
		state.Alone: "drop the old " + string(r.Of), "": "end the rotation",
	}[r.Next()], Action: steps.Advance{}, Phases: []string{Masters}}
	s.Changes = updates("rotate " + string(r.Of))
	if r.Next() != "" {
		s.Changes = append(s.Changes, changes(graph.Restart, what+", in turn and once for each stage")...)
	}
	p.add(nil, s, p.settled, p.joined, p.ended(p.graph...))
}

// dismiss takes their rights from those who are not operators.
func (p *planner) dismiss() {
	var lines []string
	for _, user := range p.wants.Dismissed(p.Seen.Admins) {
		lines = append(lines, fmt.Sprintf("take every right from the kubeconfigs of %s", user))
	}
	// A backup brings back the bindings that it holds.
	if len(lines) > 0 || p.State.Restore != nil && len(p.wants.Operators) > 0 {
		p.add(nil, graph.Step{Name: "operators", Action: steps.Dismiss{}, Phases: []string{AddonsPhase}, Changes: updates(lines...)}, p.established)
	}
}
