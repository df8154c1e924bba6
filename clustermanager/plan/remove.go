package plan

import (
	"fmt"
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// exitsFirst reports whether the node's member is down, and must leave etcd before any enters.
func (p *planner) exitsFirst(t *track) bool {
	return t.Etcd == state.Exiting && !t.facts.Is[node.EtcdHealthy]
}

func (p *planner) exitEtcd(t *track, needs ...step) step {
	effect := graph.Restart // it interrupts nothing, but lowers what etcd can survive
	if t.Leaving {
		effect = graph.Update
	}
	return p.add(t, graph.Step{Name: "leave etcd", Action: steps.EtcdExit{}, Phases: []string{Etcd}, Changes: changes(effect, "etcd without this member")}, needs...)
}

// removeDeparting begins only when everything that stays works.
func (p *planner) removeDeparting() {
	last := p.all(p.settled, p.joined, p.etcd, p.natGateway, p.balanced)
	// Workers go first, while every master still serves.
	order := slices.Concat(where(p.departing, func(t *track) bool { return !t.IsMaster() }), where(p.departing, (*track).IsMaster))
	for _, t := range where(order, func(t *track) bool { return t.HasKubelet() && t.Stage != state.Retired && !p.initialising() }) {
		phases := []string{t.phase()}
		if p.mayRunPods(t) {
			last = p.add(t, p.drain(t, false), last, t.balancer, t.peered)
		}
		last = p.add(t, graph.Step{Name: "leave Kubernetes", Action: steps.Leave{}, Phases: phases, Changes: slices.Concat(updates("remove its Node"), VolumeChanges(p.Seen, t.Name))}, last)
	}
	for _, t := range slices.Concat(p.brokenFirst(p.tracks), p.departing) {
		if t.Etcd == state.Exiting && (!t.Leaving || !p.exitsFirst(t)) {
			last = p.exitEtcd(t, last)
		}
	}
	if len(p.departing) == 0 {
		return
	}

	var retired, forgotten []step
	for _, t := range where(p.departing, func(t *track) bool { return t.Stage != state.Retired }) {
		ready := last
		if t.Host != nil && p.answers(t) { // it is cleaned after it has left the mesh
			ready = p.setAccess(t, spec.Access{}, last)
		}
		retired = append(retired, p.add(t, graph.Step{Name: "retire", Action: steps.Retire{}, Phases: []string{t.phase()}}, ready))
	}
	if last = p.all(append(retired, last)...); len(retired) > 0 {
		for _, t := range p.tracks {
			forgotten = append(forgotten, p.add(t, graph.Step{Name: "drop peers", Action: steps.Peers{}, Phases: []string{Network}, Changes: updates("drop the peers that left")}, last, t.peered))
			if t.HasKubelet() && slices.ContainsFunc(p.departing, (*track).IsMaster) {
				forgotten = append(forgotten, p.add(t, graph.Step{Name: "drop masters", Action: steps.Apply{Component: component.BalancerName}, Phases: []string{Balancer}, Changes: updates("balance over the masters that stay")}, last, t.balancer))
			}
		}
	}
	others := p.ended(forgotten...)
	for _, t := range p.departing {
		p.deleted = append(p.deleted, p.add(t, graph.Step{Name: "delete", Action: steps.Delete{}, Phases: []string{Infrastructure}, Changes: p.deletion(t)}, last, others))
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

func (p *planner) deletion(t *track) []graph.Change {
	switch {
	case t.Host != nil && t.Stage != state.Planned && !p.Seen.Gone[t.Name]:
		return changes(graph.Destroy, "all that hk put on "+t.Address)
	case t.Server == nil || t.Host != nil || p.Seen.Gone[t.Name]:
		return updates("forget it, since it has no machine")
	}
	return changes(graph.Destroy, fmt.Sprintf("server %s in %s%s", t.Server.Type, t.Location, t.Server.Monthly.Suffix()))
}

// VolumeChanges says what becomes of a node's volumes when it leaves.
func VolumeChanges(o cluster.Observation, name string) []graph.Change {
	var list []graph.Change
	for _, volume := range o.Volumes[name] {
		if volume.Local {
			list = append(list, changes(graph.Destroy, "the data of the local volume "+volume.Claim)...)
		} else {
			list = append(list, updates("detach the volume "+volume.Claim+", which keeps its data")...)
		}
	}
	return list
}
