package clustermanager

import (
	"maps"
	"slices"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
)

// errands are the operations on the user's own hosts, those of the daemon, and the other narrow ones.
func errands() []operation {
	const (
		lone, pair = "master-01:etcd", "master-01:etcd worker-01"
		// own is the address that addHost gives the second machine.
		own = "192.0.2.2"
	)
	blankHost := func(s *sim) { s.addHost(full("external-01")) }
	joinedHost := inTurn(blankHost, must(addingHost(own)))
	limited := func(s *sim) error {
		file := s.state().Spec
		file.Access.SSH = []string{simOperator}
		return applying(&file)(s)
	}
	healing := edited(sized(1, 0, 2), func(c *spec.Cluster) { c.Pools[1].AutoRepair = &spec.AutoRepair{} })
	closed := edited(sized(1, 0, 1), func(c *spec.Cluster) { c.Access.Mode = spec.Mesh })
	drifted := func(s *sim) {
		clear(s.named(full("worker-01")).peers)
		s.named(full("master-01")).setActive(firewallUnit, false)
	}
	cycling := func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.PowerCycle(full("worker-01")), engine.Options{}))
	}

	return []operation{
		{name: "add own host", from: sized(1, 0, 0), before: blankHost, command: addingHost(own), want: "external-01 " + lone},
		{name: "limit SSH on an own host", from: sized(1, 0, 0), before: joinedHost, command: limited, want: "external-01 " + lone,
			each: func(s *sim, m *machine) bool { return s.state().Node(m.Node).Access.LimitsSSH() }},
		{name: "remove own host", from: sized(1, 0, 0), before: joinedHost, command: removingHost(own), want: lone},
		{name: "delete with an own host", from: sized(1, 0, 0), before: joinedHost, command: deleting},

		{name: "add-worker of another type", from: sized(1, 0, 1), want: pair + " worker-cx33-01(cx33)",
			command: func(s *sim) error {
				return s.run(s.hk.Change(s.t.Context(), shop, ops.AddServers(ops.Servers{Type: "cx33"}, 0), engine.Options{}))
			}},
		{name: "remove-worker as in hetzner-kube", from: sized(1, 0, 1), command: removingWorker("worker-01"), want: lone},
		{name: "create by phases", command: inPhases, finish: inPhases, want: lone},

		{name: "add operator", from: staffed(sized(1, 0, 1), owner, colleague), command: applying(staffed(sized(1, 0, 1), owner, colleague, formerOperator)), want: pair,
			each: func(_ *sim, m *machine) bool {
				return maps.Equal(m.authorized, keysOf(owner, colleague, formerOperator))
			}},
		{name: "connect", from: closed, command: connecting, want: pair,
			each: func(s *sim, _ *machine) bool { return len(s.state().OperatorPeers) == 2 }},
		{name: "backup create", from: sized(1, 0, 0), command: backingUp, want: lone,
			each: func(s *sim, _ *machine) bool { return len(s.backups()) > 0 }},

		{name: "daemon mends", from: sized(1, 0, 1), before: drifted, command: unattended(repairs), want: pair},
		{name: "daemon replaces", from: healing, before: destroyed("worker-01"), command: unattended(replacing("worker-01")), want: lone + " worker-02 worker-03",
			each: func(s *sim, _ *machine) bool { return len(s.state().Repairs) == 1 }},
		// A power cycle that may have happened is not repeated, so a person may have to turn the server on.
		{name: "daemon power-cycles", from: healing, before: poweredOff("worker-01"), want: pair + " worker-02",
			command: thenBooted(unattended(cycling)), finish: thenBooted(unattended(repairs)),
			each: func(s *sim, m *machine) bool { return m.boots <= 1 && len(s.state().Repairs) == 1 }},
	}
}

// unattended runs a command as the daemon, which resumes what is unfinished in its place.
func unattended(command func(*sim) error) func(*sim) error {
	return func(s *sim) error {
		s.hk.Daemon = true
		defer func() { s.hk.Daemon = false }()
		if o := s.state().Operation; o != nil {
			return s.run(s.hk.Change(s.t.Context(), shop, ops.Resume(*o), engine.Options{}))
		}
		return command(s)
	}
}

func thenBooted(command func(*sim) error) func(*sim) error {
	return func(s *sim) error {
		err := command(s)
		s.named(full("worker-01")).Running = true
		aged(bootTime)(s)
		return err
	}
}

// inPhases makes a lone master by every phase in turn, beginning again with the first.
func inPhases(s *sim) error {
	if names, _ := s.hk.Store.Names(); !slices.Contains(names, shop) {
		s.must(s.run(s.hk.Create(s.t.Context(), *sized(1, 0, 0), engine.Options{Phase: plan.Infrastructure})))
	}
	for _, phase := range plan.Phases() {
		if err := s.run(s.hk.Apply(s.t.Context(), shop, nil, engine.Options{Phase: phase})); err != nil {
			return err
		}
	}
	return nil
}

func connecting(s *sim) error {
	_, err := s.hk.Connect(s.t.Context(), shop, ops.Way{})
	return err
}

func backingUp(s *sim) error {
	_, err := s.hk.CreateBackup(s.t.Context(), shop, "")
	return err
}
