package plan

import (
	"cmp"
	"slices"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// brokenFirst puts the nodes that are down before those that work, whose turn
// may be safe only once those are repaired.
func (p *planner) brokenFirst(tracks []*track) []*track {
	broken := func(t *track) bool { return p.Seen.Trouble(t.Node) != nil }
	return slices.Concat(where(tracks, broken), slices.DeleteFunc(slices.Clone(tracks), broken))
}

// putBy keeps a change for the node's turn, if it would restart something on a node that works.
func (p *planner) putBy(t *track, c node.Component) bool {
	d := c.Compare(t.facts)
	if c.Restarts == "" || !d.Changed || d.First || t.Stage != state.Ready || t.HasKubelet() && !t.facts.Is[node.Joined] {
		return false
	}
	// After a restore these have stopped, and must all start together.
	if p.restoring() && (c.Name == component.EtcdName || c.Name == component.ControlPlaneName) {
		return false
	}
	t.restarts[c.Name] = new(steps.Roll{Component: c.Name}.Plan(p.State, p.wants, c, d))
	return true
}

// roll adds the step for a restart that was put by.
func (p *planner) roll(t *track, name, phase string, last step) step {
	if t.restarts[name] == nil {
		return last
	}
	return p.add(t, t.restarts[name].In(phase), last, t.downloaded, t.provisioned, t.certified, t.checked)
}

// rollControl makes one chain of etcd members and control planes, so that the
// first failure stops the rest.
func (p *planner) rollControl() {
	last := p.etcd
	if upgrade := p.State.Upgrade; upgrade != nil && !upgrade.Begun {
		fetched := points(where(p.tracks, notSpare), func(t *track) step { return p.all(t.downloaded, t.runtime, t.imaged) })
		_, _, err := desired.Recipients(p.State)
		if err != nil {
			p.warnf("the upgrade takes only a snapshot of etcd, because %v", err)
		}
		last = p.add(nil, steps.Snapshot{}.Plan(err == nil).In(Etcd, Masters), append(fetched, last)...)
	}
	order := p.brokenFirst(p.tracks)
	for _, t := range order {
		last = p.roll(t, component.EtcdName, Etcd, last)
	}
	for _, t := range where(order, (*track).IsMaster) {
		p.putBy(t, t.component(component.ControlPlaneName))
		last = p.roll(t, component.ControlPlaneName, Masters, last)
	}
	p.rolled = last
}

// rollNodes gives each node that needs one its turn: those that the cluster
// depends on alone, and workers in batches.
func (p *planner) rollNodes() {
	// With expired certificates, no control plane works until a quorum of etcd has new ones.
	last := p.all(append(points(where(p.tracks, func(t *track) bool { return t.Renew }), func(t *track) step { return t.certified }), p.rolled)...)
	order := p.brokenFirst(p.tracks)
	alone := func(t *track) bool { return t.IsControl() || t.IsBastion() }
	for _, t := range where(order, alone) {
		last = cmp.Or(p.turn(t, last), last)
	}
	var batch []step
	for _, t := range slices.DeleteFunc(order, alone) {
		if batch = present(append(batch, p.turn(t, last))); len(batch) >= max(p.MaxUnavailable, 1) && !p.restoring() {
			last, batch = p.all(batch...), nil
		}
	}
	p.settled = p.all(append(batch, last)...)
}

// turn adds what interrupts one node, and returns nil if there is nothing.
func (p *planner) turn(t *track, after step) step {
	phase := t.phase()
	var turn state.Turn
	if operation := p.State.Operation; operation != nil && slices.Contains(operation.Pending, t.Name) {
		turn = operation.Traits().Turn
	}
	object, registered := p.Seen.Nodes[t.Name]
	cordoned := registered && object.Cordoned()
	if turn == state.NoTurn && !cordoned && !p.Seen.Withdrawn[t.Name] && !t.Renew && t.restarts[component.ContainerdName] == nil && t.restarts[component.KubeletName] == nil {
		return nil
	}

	last, ifWanted := p.all(after, t.working), turn == state.Patch
	if t.Renew {
		last = p.add(t, steps.Renew{}.Plan(t.Node).In(phase), last, p.established)
	}
	if turn == state.Patch {
		last = p.add(t, steps.Patch{}.Plan().In(phase), last)
	}
	reboots := turn == state.Patch || turn == state.Reboot
	// Pods outlive a restart of the kubelet, but not always a new version of it.
	newKubelet := t.HasKubelet() && t.facts.Files["/usr/local/bin/kubelet"].Link != p.State.Versions.Kube("kubelet", t.Arch).Folder()+"/kubelet"
	if t.HasKubelet() && !t.Spare && (reboots || newKubelet) && len(p.State.Where(state.Node.HasKubelet)) > 1 {
		last = p.add(t, steps.Drain{IfWanted: ifWanted && !newKubelet}.Plan(p.State, t.Node).In(phase), last, t.downloaded)
	}
	last = p.roll(t, component.ContainerdName, phase, last)
	last = p.roll(t, component.KubeletName, phase, last)
	if reboots {
		last = p.add(t, steps.Reboot{IfWanted: ifWanted}.Plan().In(phase), last)
	}
	if turn == state.Restart {
		last = p.add(t, steps.Restart{}.Plan().In(phase), last)
	}
	return p.add(t, steps.Resume{}.Plan(cordoned, p.Seen.Withdrawn[t.Name]).In(phase), last)
}
