package plan

import (
	"slices"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
)

func (p *planner) connectMesh() {
	network := []string{Network}
	for _, t := range p.tracks {
		if t.MeshKey == "" || t.facts.MeshKey != t.MeshKey {
			t.keyed = p.add(t, graph.Step{Name: "mesh key", Action: steps.MeshKey{}, Phases: network, Changes: creates("a WireGuard key")}, t.packaged)
		}
		t.meshed = p.all(t.walled, p.apply(t, component.MeshName, Network, t.networking, t.keyed, p.mtu))
	}

	// Peers are those whose key is known by then, so one failed node stops no
	// other. The nodes that start a cluster do not wait for its workers.
	keyed := func(t *track) step { return t.keyed }
	peered := func(t *track) step { return t.peered }
	founder := func(t *track) bool { return p.initialising() && t.IsControl() }
	founderKeys := p.ended(points(where(p.tracks, founder), keyed)...)
	laterKeys := p.ended(points(where(p.tracks, func(t *track) bool { return !founder(t) }), keyed)...)
	peerList := desired.PeerList(p.State)
	peers := func(t *track, name string, keys, need step) step {
		s := graph.Step{Name: name, Action: steps.Peers{}, Phases: network, Changes: updates("add the new nodes as peers")}
		if wg0 := t.facts.Mesh; wg0 == nil {
			s.Changes = creates("WireGuard tunnels to the other nodes")
		} else if wg0.Peers != peerList.Digest(t.MeshKey) {
			s.Changes = updates("its WireGuard peers are not the cluster's nodes and operators")
		} else if keys == nil {
			return need
		}
		return p.add(t, s, need, keys)
	}

	founders := where(p.tracks, founder)
	for _, t := range founders {
		t.peered = peers(t, "peers", founderKeys, t.meshed)
	}
	p.checkMesh(founders, p.ended(points(founders, peered)...))

	allKeys := p.all(founderKeys, laterKeys)
	for _, t := range p.serving() {
		if !founder(t) {
			t.peered = peers(t, "peers", allKeys, t.meshed)
		} else if laterKeys != nil {
			t.peered = peers(t, "worker peers", laterKeys, t.peered)
		}
	}
	later := slices.DeleteFunc(slices.Clone(p.tracks), founder)
	p.checkMesh(later, p.ended(points(p.serving(), peered)...))
}

// checkMesh has new nodes prove their paths, once the other ends are ready.
func (p *planner) checkMesh(tracks []*track, others step) {
	for _, t := range tracks {
		t.checked = t.peered
		if !t.Member() {
			t.checked = p.add(t, graph.Step{Name: "check mesh", Action: steps.MeshCheck{}, Phases: []string{Network}}, t.peered, others)
		}
		t.checked = p.hooks(t, spec.StageNetwork, false, Network, p.setAccess(t, p.State.Spec.Access, t.checked))
	}
}
