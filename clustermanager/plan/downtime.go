package plan

import (
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner/component"
)

// LoneControl names a node on which the steps restart the only API server, or
// an etcd member that the quorum needs. It returns "" if the API stays up.
func LoneControl(s *state.State, planned graph.Graph) string {
	masters := s.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() })
	members := s.Where(func(n state.Node) bool { return n.HasEtcd() && n.Member() })
	for _, step := range planned {
		n := s.Node(step.Node)
		if step.Does(steps.Advance{}) && len(masters) == 1 {
			n = &masters[0]
		}
		if n == nil || !n.Member() || !step.Has(graph.Restart) {
			continue
		}
		whole := step.Does(steps.Reboot{}, steps.Restart{}, steps.PowerCycle{})
		stopsAPI := whole || step.Does(steps.Renew{}, steps.Advance{}) || steps.ComponentOf(step) == component.ControlPlaneName
		stopsEtcd := whole || steps.ComponentOf(step) == component.EtcdName
		if stopsAPI && n.IsMaster() && len(masters) == 1 || stopsEtcd && n.HasEtcd() && topology.Quorum(len(members)) == len(members) {
			return n.Name
		}
	}
	return ""
}
