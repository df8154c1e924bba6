package plan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
)

// drifted returns a plan in which every node departs from the spec in every way.
func drifted(s *state.State) Plan {
	var p Plan
	add := func(node, name string, action any) {
		p.Graph = append(p.Graph, &graph.Step{Node: node, Name: name, Action: action, Changes: graph.Update.Of("drift")})
	}
	add("", "prepare", steps.Prepare{})
	add("", "addons", steps.Addons{})
	if s.Upgrade != nil {
		add("", "snapshot", steps.Snapshot{})
	}
	for _, n := range s.Nodes {
		add(n.Name, "download", steps.Download{})
		add(n.Name, component.FirewallName, steps.Apply{Component: component.FirewallName})
		add(n.Name, "peers", steps.Peers{})
		if n.HasEtcd() {
			add(n.Name, component.EtcdName, steps.Roll{Component: component.EtcdName})
		}
		if n.IsMaster() {
			add(n.Name, component.ControlPlaneName, steps.Roll{Component: component.ControlPlaneName})
		}
		if n.HasKubelet() {
			add(n.Name, component.BalancerName, steps.Apply{Component: component.BalancerName})
			add(n.Name, component.KubeletName, steps.Roll{Component: component.KubeletName})
		}
		add(n.Name, "resume", steps.Resume{})
	}
	return p
}

func ready(name string, role spec.Role, member state.Membership) state.Node {
	return state.Node{Name: name, Roles: []spec.Role{role}, Etcd: member, Stage: state.Ready, Provider: "hetzner"}
}

// stepsOn returns the names of the steps that are left on a node.
func stepsOn(p Plan, node string) string {
	var names []string
	for _, step := range p.Graph.Work() {
		if step.Node == node {
			names = append(names, step.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestNarrow(t *testing.T) {
	planned := func(n state.Node) state.Node { n.Stage = state.Planned; return n }
	leaving := func(n state.Node) state.Node { n.Leaving = true; return n }
	worker, master, member := ready("x", spec.Worker, ""), ready("x", spec.Master, ""), ready("x", spec.Etcd, state.Entering)
	for name, c := range map[string]struct {
		subject   state.Node
		operation state.Operation
		upgrade   *state.Upgrade
		// What is left of the cluster's own steps, and of those on the other nodes.
		cluster, master, etcd, worker string
	}{
		"a worker comes": {subject: planned(worker), cluster: "prepare", master: "peers", etcd: "peers", worker: "peers"},
		"a worker goes":  {subject: leaving(worker), master: "peers", etcd: "peers", worker: "peers"},
		"a master goes": {subject: leaving(master), operation: state.Operation{Control: true},
			cluster: "addons", master: "peers control-plane balancer", etcd: "peers", worker: "peers balancer"},
		"a member comes": {subject: planned(member), operation: state.Operation{Control: true},
			cluster: "prepare addons", master: "peers control-plane balancer", etcd: "peers", worker: "peers balancer"},
		"a worker reboots": {subject: worker, operation: state.Operation{Pending: []string{"w"}}, worker: "resume"},
		"a worker comes during an upgrade": {subject: planned(worker), upgrade: &state.Upgrade{},
			cluster: "prepare snapshot", master: "download peers control-plane", etcd: "download peers etcd", worker: "download peers"},
		"a worker goes during an upgrade": {subject: leaving(worker), upgrade: &state.Upgrade{}, master: "peers", etcd: "peers", worker: "peers"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &state.State{Operation: &c.operation, Upgrade: c.upgrade, Nodes: []state.Node{
				ready("m", spec.Master, ""), ready("e", spec.Etcd, state.Voter), ready("w", spec.Worker, ""), c.subject,
			}}
			p := drifted(s)
			p.Narrow(s, cluster.Observation{}, false)
			for node, want := range map[string]string{"": c.cluster, "m": c.master, "e": c.etcd, "w": c.worker} {
				if got := stepsOn(p, node); got != want {
					t.Errorf("%q gets %q, want %q", node, got, want)
				}
			}
		})
	}
}

func TestNarrowOverRandomChanges(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := &state.State{Operation: &state.Operation{}}
		for i := range 2 + random.IntN(10) {
			n := ready(string(rune('a'+i)), []spec.Role{spec.Master, spec.Etcd, spec.Worker}[random.IntN(3)], "")
			if !n.HasKubelet() || random.IntN(4) == 0 {
				n.Etcd = state.Voter
			}
			switch random.IntN(12) {
			case 0:
				n.Stage = state.Planned
			case 1:
				n.Leaving = true
			case 2:
				n.Etcd = state.Entering
			}
			s.Nodes, s.Operation.Control = append(s.Nodes, n), s.Operation.Control || n.InMotion() && n.IsControl()
		}
		whole, p := drifted(s), drifted(s)
		p.Narrow(s, cluster.Observation{}, false)

		moving := slices.ContainsFunc(s.Nodes, state.Node.InMotion)
		for i, step := range whole.Graph {
			n := s.Node(step.Node)
			if n == nil {
				continue
			}
			serves := steps.ComponentOf(step) == component.BalancerName || steps.ComponentOf(step) == component.ControlPlaneName
			want := n.InMotion() || step.Does(steps.Peers{}) && moving || serves && s.Operation.Control
			if kept := !p.Graph[i].Meeting(); kept != want {
				t.Errorf("seed %d: %s is kept: %t, want %t", seed, step.Label(), kept, want)
			}
		}
		if len(p.Graph.Work())+len(p.Warnings) != len(whole.Graph) {
			t.Errorf("seed %d: a step was dropped without a warning", seed)
		}
	}
}
