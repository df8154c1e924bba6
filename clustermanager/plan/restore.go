package plan

import (
	"slices"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// restoring reports whether the cluster is on its way back from a backup.
func (p *planner) restoring() bool { return p.State.Restore != nil }

// replaceData is the first half of a restore. Nothing stops until every member
// has checked the snapshot. The second half is an ordinary plan, which finds
// etcd stopped and the control planes missing.
func (p *planner) replaceData() {
	// A kubelet that starts waits for a control plane, which may not work now.
	p.graph.Keep(func(s *graph.Step) bool { return steps.ComponentOf(s) != component.KubeletName })

	control := where(p.serving(), (*track).IsControl)
	ready := slices.Concat([]step{p.lease}, points(control, func(t *track) step { return p.all(t.checked, t.runtime, t.hostKey) }))
	for _, t := range where(control, (*track).KeepsEtcd) {
		ready = append(ready, p.add(t, steps.Unpack{}.Plan(p.State.Restore.Backup), t.connected, t.downloaded))
	}
	// Every node that can be told forgets the lost masters first.
	checked := p.all(append(ready, p.ended(points(p.serving(), func(t *track) step { return t.peered })...))...)

	var swapped []step
	for _, t := range control {
		swapped = append(swapped, p.add(t, steps.Swap{}.Plan(t.Node, t.facts), checked))
	}
	p.add(nil, steps.Restored{}.Plan(), swapped...)
}

// reviver returns the master that comes back first: one that has been a node, if any has.
func (p *planner) reviver() *track {
	masters := where(p.tracks, (*track).IsMaster)
	if !p.restoring() || len(masters) == 0 {
		return nil
	}
	return masters[max(slices.IndexFunc(masters, func(t *track) bool { return t.facts.Is[node.Joined] }), 0)]
}

// revive starts the first control plane on restored data. It is not kubeadm init: it makes no CA, and writes nothing to etcd.
func (p *planner) revive() {
	t := p.reviver()
	if t == nil {
		return
	}
	ready := p.all(p.readyToJoin(t), t.certified, p.etcd, p.lease)
	if !t.Member() || !t.facts.Is[node.Joined] {
		ready = p.add(t, steps.Revive{}.Plan().In(Masters), ready)
	}
	ready = p.apply(t, component.ControlPlaneName, Masters, ready)
	p.established = p.add(nil, steps.Prune{}.Plan().In(Masters), ready)
	t.working = p.established
}

// restoreVolumes comes once pods can run, and before any addon is waited for that may need its data.
func (p *planner) restoreVolumes() {
	if p.State.Restore.HasVolumes() {
		masters := points(where(p.tracks, (*track).IsMaster), func(t *track) step { return t.packaged })
		p.settled = p.add(nil, steps.RestoreVolumes{}.Plan(p.State.Restore).In(AddonsPhase), append(masters, p.settled, p.joined)...)
	}
}
