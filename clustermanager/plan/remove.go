package plan

import (
	"slices"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/node"
)

// exitsFirst reports whether the node's member must leave etcd before any enters: it is down, or its node
// is silent and so cannot be made a peer of the newcomer. The step checks that the others keep a quorum.
func (p *planner) exitsFirst(t *track) bool {
	return t.Etcd == state.Exiting && !t.facts.Is[node.EtcdHealthy]
}

// removeDeparting begins only when everything that stays works.
func (p *planner) removeDeparting() {
	last := p.all(p.settled, p.joined, p.etcd, p.natGateway, p.balanced, p.published)
	// Workers go first, while every master still serves.
	order := slices.Concat(where(p.departing, func(t *track) bool { return !t.IsMaster() }), where(p.departing, (*track).IsMaster))
	for _, t := range where(order, func(t *track) bool { return t.HasKubelet() && t.Stage != state.Retired && !p.initialising() }) {
		if p.mayRunPods(t) {
			last = p.add(t, steps.Drain{}.Plan(p.State, t.Node).In(t.phase()), last, t.balancer, t.peered)
		}
		last = p.add(t, steps.Leave{}.Plan(p.Seen.Volumes[t.Name]).In(t.phase()), last)
	}
	for _, t := range slices.Concat(p.brokenFirst(p.tracks), p.departing) {
		if t.Etcd == state.Exiting && (!t.Leaving || !p.exitsFirst(t)) {
			last = p.add(t, steps.EtcdExit{}.Plan(t.Node).In(Etcd), last)
		}
	}
	for _, t := range where(p.departing, func(t *track) bool { return t.Returning }) {
		p.add(t, steps.Return{}.Plan().In(Workers), last)
	}
	p.deleteMachines(where(p.departing, func(t *track) bool { return !t.Returning }), last)
}

// deleteMachines takes nodes that have left Kubernetes and etcd out of the mesh, and gives up their machines.
func (p *planner) deleteMachines(departing []*track, last step) {
	if len(departing) == 0 {
		return
	}
	var retired, forgotten []step
	for _, t := range where(departing, func(t *track) bool { return t.Stage != state.Retired }) {
		ready := last
		if t.Host != nil && p.answers(t) { // it is cleaned after it has left the mesh
			ready = p.setAccess(t, spec.Access{}, last)
		}
		retired = append(retired, p.add(t, steps.Retire{}.Plan().In(t.phase()), ready))
	}
	if last = p.all(append(retired, last)...); len(retired) > 0 {
		for _, t := range slices.Concat(p.tracks, where(p.departing, func(t *track) bool { return t.Returning && p.answers(t) })) {
			forgotten = append(forgotten, p.add(t, steps.Peers{}.PlanDrop().In(Network), last, t.peered))
			if t.HasKubelet() && slices.ContainsFunc(p.departing, (*track).IsMaster) {
				forgotten = append(forgotten, p.add(t, steps.PlanDropMasters().In(Balancer), last, t.balancer))
			}
		}
	}
	others := p.ended(forgotten...)
	for _, t := range departing {
		p.deleted = append(p.deleted, p.add(t, steps.Delete{}.Plan(t.Node, p.Seen.Gone[t.Name]).In(Infrastructure), last, others))
	}
}

// mayRunPods is false only for a node that is known to run none that could be evicted. A dead node's pods go with its Node.
func (p *planner) mayRunPods(t *track) bool {
	if p.Seen.Gone[t.Name] || p.Seen.Off[t.Name] || p.answers(t) && !t.facts.Units["kubelet.service"].Active {
		return false
	}
	object, registered := p.Seen.Nodes[t.Name]
	return p.Seen.Nodes == nil && t.Member() || registered && object.NotReady() == nil
}
