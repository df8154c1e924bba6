package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/wireguard"
)

const (
	// everyPair is the size of cluster up to which no pair is left out.
	everyPair = 32
	// neighbours is how many other workers each node tries in a larger one.
	neighbours = 8
)

// Probe is what a node found by itself.
type Probe struct {
	Failed error
	// Peers has ok, small (only small packets pass), silent or no-handshake, by name.
	Peers map[string]string
	// Balancer says why the node's does not work.
	Balancer string
	DNS      error
}

// ParseProbe reads the output of the doctor script.
func ParseProbe(text string, failed error) Probe {
	probe := Probe{Failed: failed, Peers: map[string]string{}}
	for line := range strings.Lines(text) {
		switch fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); {
		case fields[0] == "peer" && len(fields) == 3:
			probe.Peers[fields[1]] = fields[2]
		case fields[0] == "balancer" && len(fields) > 1:
			probe.Balancer = fields[1]
		}
	}
	return probe
}

// Sample returns whom one of the nodes tries. A ping tests both directions, so
// each pair is tried from one end. In a large cluster, each node has every
// master and etcd node as a partner, and a few workers.
func Sample(nodes []state.Node, i int) []state.Node {
	var peers []state.Node
	for j, other := range nodes {
		tries := j > i
		if nodes[i].IsControl() != other.IsControl() {
			tries = other.IsControl()
		} else if len(nodes) > everyPair && !other.IsControl() {
			tries = tries && j <= i+neighbours
		}
		if tries {
			peers = append(peers, other)
		}
	}
	return peers
}

func (e Exam) judgeMesh(r *Report) {
	mtu := e.State.MTU
	// One node's wrong MTU shows in all its pairs, and is told once.
	explained := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(e.Nodes)) {
		switch facts := e.Seen.Facts[name]; {
		case facts.Mesh != nil && facts.Mesh.MTU != mtu:
			r.add("mtu", fmt.Sprintf("its wg0 has an MTU of %d, and the mesh's is %d", facts.Mesh.MTU, mtu), "run "+e.command("apply"), name)
		case facts.UplinkMTU > 0 && wireguard.MTU(facts.UplinkMTU) < mtu:
			r.add("mtu", fmt.Sprintf("its network has an MTU of %d, too small for the mesh's %d", facts.UplinkMTU, mtu),
				fmt.Sprintf("raise it, or set network.mtu to %d and apply", wireguard.MTU(facts.UplinkMTU)), name)
		default:
			continue
		}
		explained[name] = true
	}

	blocked := fmt.Sprintf("open UDP port %d between them, of which at most one may be behind NAT; %s repairs a lost peer", wireguard.Port, e.command("apply"))
	for _, name := range slices.Sorted(maps.Keys(e.Nodes)) {
		peers := e.Nodes[name].Peers
		r.Pairs += len(peers)
		for _, peer := range slices.Sorted(maps.Keys(peers)) {
			switch verdict := peers[peer]; {
			case verdict == "no-handshake":
				r.add("mesh", "they have no WireGuard handshake", blocked, name, peer)
			case verdict == "silent":
				r.add("mesh", "no packet passes between them, though they had a recent handshake", blocked, name, peer)
			case verdict == "small" && !explained[name] && !explained[peer]:
				r.add("mtu", fmt.Sprintf("small packets pass between them, and those of the mesh's MTU, %d, do not", mtu), "set a lower network.mtu and apply", name, peer)
			}
		}
	}
}
