package plan

import (
	"fmt"
	"slices"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
)

// Narrow keeps only the steps of the state's operation, and warns of the rest:
// those on the nodes that it is about, and on others what the change affects.
// A worker affects only peers, and a master or etcd member also the balancers
// and API servers. A node with a smaller MTU lowers every node's. In an unfinished upgrade, the control plane gets the new
// version before a node joins with it or an API server is set up anew.
func (p *Plan) Narrow(s *state.State, seen Observation) {
	own := map[string]bool{}
	moving, ordering, joining := false, false, false
	for _, n := range s.Nodes {
		own[n.Name] = n.InMotion() || slices.Contains(s.Operation.Pending, n.Name)
		moving = moving || n.InMotion()
		ordering = ordering || n.Provider != "" && n.Stage == state.Planned
		joining = joining || !n.Leaving && n.Stage != state.Ready && s.Operation.Pending == nil
	}
	upgrading := s.Upgrade != nil && (joining || s.Operation.Control)
	addon := ofAddon(s)
	dropped, _ := p.Graph.Keep(func(step *graph.Step) bool {
		switch {
		case s.Operation.Kind == state.Rotate || s.Operation.Kind == state.RenewCerts:
			return slices.Contains([]graph.Kind{Authority, Certificates, Renew, Resume, Advance}, step.Kind) || step.Kind == Install && step.Of == catalogue.DexCertificate
		case s.Operation.Kind == state.Addon:
			return addon(step)
		case step.Kind == Install, step.Kind == Uninstall, step.Kind == LeaveCloud:
			return false
		case step.Kind == Prepare:
			return ordering
		case step.Kind == Balance:
			return (moving || s.Operation.Pending == nil) && !step.Has(graph.Create) && !step.Disrupts()
		case step.Kind == DropPools: // it makes every change that the balancers need
			return !slices.ContainsFunc(seen.Clouds[step.Of].Balancing, func(c provisioner.Change) bool { return effectOf(c) != graph.Update })
		case step.Kind == Snapshot:
			return upgrading
		case upgrading && (step.Kind == Download || step.Kind == Images || step.Of == component.EtcdName || step.Of == component.ControlPlaneName):
			return true
		case step.Kind == Addons, step.Of == component.BalancerName, step.Of == component.ControlPlaneName:
			return s.Operation.Control || own[step.Node] && s.Operation.Pending == nil
		case s.Operation.Pending == nil && (step.Of == component.MeshName || step.Of == component.CNIName) && seen.exceedsMTU(step.Node, s.MTU):
			return true
		case step.Kind == Peers, step.Kind == Register, step.Kind == Route:
			return moving
		case s.Operation.Pending != nil:
			return own[step.Node] && slices.Contains([]graph.Kind{Patch, Drain, Reboot, Restart, Resume}, step.Kind)
		}
		return own[step.Node] || step.Node == ""
	})
	for _, line := range lines(dropped) {
		p.Warnings = append(p.Warnings, "left for hk cluster apply: "+line)
	}
}

// OnlyPhase keeps the steps of one phase, if what they build on exists.
func (p *Plan) OnlyPhase(phase string) error {
	_, needed := p.Graph.Keep(func(step *graph.Step) bool { return slices.Contains(step.Phases, phase) })
	for _, step := range needed {
		// Drift elsewhere is no obstacle, but a step that makes or takes away something is.
		if step.Has(graph.Create) || step.Kind == Leave || step.Kind == EtcdExit || step.Kind == Retire || step.Kind == Roll {
			return fmt.Errorf("the %s phase needs the %s phase first (%s)", phase, step.Phases[0], step.Label())
		}
	}
	return nil
}
