package plan

import (
	"fmt"
	"slices"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
)

// Narrow keeps only the steps of the state's operation, and warns of the rest:
// those on the nodes that it is about, and on others what the change affects.
// A worker affects only peers, and a master or etcd member also the balancers
// and API servers. A node with a smaller MTU lowers every node's. In an unfinished upgrade, the control plane gets the new
// version before a node joins with it or an API server is set up anew.
// The nodes that the autoscaler adds meanwhile belong to every operation,
// and the spares that an interrupted one has left unfinished to the one that resumes.
func (p *Plan) Narrow(s *state.State, seen cluster.Observation, resumes bool) {
	own, nodes := map[string]bool{}, map[string]state.Node{}
	moving, ordering, joining, scaling := false, false, false, false
	for _, n := range s.Nodes {
		own[n.Name] = n.InMotion() || slices.Contains(s.Operation.Pending, n.Name) || resumes && p.finishesSpare(s, n)
		nodes[n.Name] = n
		scaling = scaling || n.Automatic
		moving = moving || n.InMotion()
		ordering = ordering || n.Provider != "" && n.Stage == state.Planned
		joining = joining || !n.Leaving && !n.Spare && n.Stage != state.Ready && s.Operation.Pending == nil
	}
	upgrading := s.Upgrade != nil && (joining || s.Operation.Control)
	addon := ofAddon(s)
	dropped, _ := p.Graph.Keep(func(step *graph.Step) bool {
		switch of, n := steps.ComponentOf(step), nodes[step.Node]; {
		case n.Stopped && !own[step.Node]:
			return false
		case n.Autoscaling(), n.Automatic && step.Does(steps.Resume{}), n.Spare && own[step.Node]:
			return true
		case scaling && step.Does(steps.Peers{}, steps.Publish{}), scaling && ordering && step.Does(steps.Prepare{}):
			return true
		case s.Operation.Traits().Scope == state.Certificates:
			return step.Does(steps.Authority{}, steps.Certificates{}, steps.Renew{}, steps.Resume{}, steps.Advance{}) || step.Action == steps.Install{Addon: catalogue.DexCertificate}
		case s.Operation.Traits().Scope == state.OneAddon:
			return addon(step)
		case step.Does(steps.Install{}, steps.Uninstall{}, steps.LeaveCloud{}, steps.TryBucket{}):
			return false
		case step.Does(steps.Prepare{}):
			return ordering
		case step.Does(steps.Balance{}):
			return (moving || s.Operation.Pending == nil) && !step.Has(graph.Create) && !step.Disrupts()
		case step.Does(steps.Publish{}):
			return moving
		case step.Does(steps.DropPools{}): // it makes every change that the balancers need
			return !slices.ContainsFunc(seen.Clouds[step.Action.(steps.DropPools).Provider].Balancing, func(c provisioner.Change) bool { return c.Removes || c.Interrupts || c.Makes })
		case step.Does(steps.Snapshot{}):
			return upgrading
		case upgrading && (step.Does(steps.Download{}, steps.Images{}) || of == component.EtcdName || of == component.ControlPlaneName):
			return true
		case step.Does(steps.Addons{}), of == component.BalancerName, of == component.ControlPlaneName:
			return s.Operation.Control || own[step.Node] && s.Operation.Pending == nil
		case s.Operation.Pending == nil && (of == component.MeshName || of == component.CNIName) && exceedsMTU(seen, step.Node, s.MTU):
			return true
		case step.Does(steps.Peers{}, steps.Register{}, steps.Route{}):
			return moving
		case s.Operation.Pending != nil:
			return own[step.Node] && step.Does(steps.Patch{}, steps.Drain{}, steps.Reboot{}, steps.Restart{}, steps.Resume{})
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
		// Drift elsewhere is no blocker, but a step that makes or takes away something is.
		if step.Has(graph.Create) || step.Does(steps.Leave{}, steps.EtcdExit{}, steps.Retire{}, steps.Roll{}) || steps.PrecedesRemoval(step) {
			return fmt.Errorf("the %s phase needs the %s phase first (%s)", phase, step.Phases[0], step.Label())
		}
	}
	return nil
}

func exceedsMTU(o cluster.Observation, name string, mtu int) bool {
	facts := o.Facts[name]
	return facts != nil && facts.Mesh != nil && facts.Mesh.MTU > mtu
}
