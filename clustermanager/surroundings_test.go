package clustermanager

import (
	"encoding/json"
	"strings"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	clouds "github.com/hk/hk/provisioner/cloud/all/config"
	hetzner "github.com/hk/hk/provisioner/cloud/hetzner/config"
)

// surroundings are the operations on what a cluster has besides its nodes:
// addons, load balancers, a bastion, the backup timer and settings.
func surroundings() []operation {
	const lone, pair = "master-01:etcd", "master-01:etcd worker-01"
	stocked := func() *spec.Cluster { return edited(sized(1, 0, 0), withAddons) }
	fronted := func(workers int) *spec.Cluster { return edited(sized(1, 0, workers), withBalancers) }
	private := func() *spec.Cluster { return edited(sized(1, 0, 0), behindBastion) }
	scheduled := func() *spec.Cluster { return edited(sized(1, 0, 0), withTimer) }
	timed := func(_ *sim, m *machine) bool { return m.api == nil || m.units["hk-backup.timer"].Active }
	tuned := spec.Addon{Name: "db", Values: spec.Fields{"replicas": json.RawMessage("3")}}
	settings := edited(sized(1, 0, 1), func(c *spec.Cluster) {
		c.Nodes.Labels, c.Nodes.Packages = map[string]string{"tier": "gold"}, []string{"tree"}
		c.Nodes.Kubelet = spec.Fields{"maxPods": json.RawMessage("77")}
	})
	everything := func() *spec.Cluster {
		return edited(private(), func(c *spec.Cluster) { withAddons(c); withBalancers(c); withTimer(c) })
	}

	return []operation{
		{name: "create with everything", command: creating(everything()), want: "gate-01 " + lone, each: timed},
		{name: "delete with everything", from: everything(), command: deleting},

		{name: "addon install", from: sized(1, 0, 0), command: installing(chart("db")), want: lone, each: hasReleases(1)},
		{name: "addon values", from: stocked(), command: installing(tuned), want: lone,
			each: func(s *sim, _ *machine) bool { return strings.Contains(s.releases["db/db"].values, "replicas: 3") }},
		{name: "addon uninstall", from: stocked(), command: uninstalling("web"), want: lone, each: hasReleases(1)},
		{name: "addons leave the file", from: stocked(), command: applying(sized(1, 0, 0)), want: lone, each: hasReleases(0)},

		{name: "add load balancers", from: sized(1, 0, 1), command: applying(fronted(1)), want: pair, each: hasBalancers(2)},
		{name: "remove load balancers", from: fronted(1), command: applying(sized(1, 0, 1)), want: pair, each: hasBalancers(0)},
		{name: "rename the pool behind a load balancer", from: fronted(1), command: applying(edited(fronted(1), renamingWorkers)), want: "app-01 " + lone},
		{name: "reboot behind load balancers", from: fronted(2), command: rolling(ops.Reboot), want: pair + " worker-02",
			each: func(_ *sim, m *machine) bool { return m.boots > 0 && !m.Withdrawn }},
		{name: "restore behind load balancers", from: fronted(0), before: inTurn(backedUp, overwritten, cutOff("master-01")),
			command: restoring(true), want: lone + " master-02:etcd", each: asBackedUp},

		{name: "replace bastion", from: private(), command: replacing("gate-01"), want: "gate-02 " + lone},
		{name: "replace dead bastion", from: private(), before: destroyed("gate-01"), command: replacing("gate-01"), want: "gate-02 " + lone},
		{name: "reboot bastion", from: private(), command: rolling(ops.Reboot), want: "gate-01 " + lone,
			each: func(_ *sim, m *machine) bool { return m.boots > 0 }},

		{name: "schedule backups", from: sized(1, 0, 0), command: applying(scheduled()), want: lone, each: timed},
		{name: "end the schedule", from: scheduled(), command: applying(sized(1, 0, 0)), want: lone,
			each: func(s *sim, m *machine) bool { return !timed(s, m) }},

		{name: "node settings", from: sized(1, 0, 1), command: applying(settings), want: pair,
			each: func(s *sim, m *machine) bool { return m.packages["tree"] && s.nodes[m.Node].Labels["tier"] == "gold" }},
	}
}

func chart(name string, requires ...string) spec.Addon {
	return spec.Addon{Name: name, Chart: spec.Chart{Repository: "https://charts.example", Version: "1.0.0"}, Requires: requires}
}

func withAddons(c *spec.Cluster) { c.Addons = spec.Addons{chart("web", "db"), chart("db")} }

func withBalancers(c *spec.Cluster) {
	c.API.LoadBalancer, c.Ingress.LoadBalancer = &spec.Balancer{}, &spec.IngressBalancer{}
}

func renamingWorkers(c *spec.Cluster) { c.Pools[len(c.Pools)-1].Name = "app" }

func withTimer(c *spec.Cluster) { c.Backups.Schedule = "daily" }

func behindBastion(c *spec.Cluster) {
	for _, pool := range c.Pools {
		pool.Hetzner.Private = true
	}
	c.Hetzner.Network = &hetzner.Network{}
	c.Pools = append(c.Pools, spec.Pool{Name: "gate", Roles: []spec.Role{spec.Bastion}, Count: 1, CloudPool: clouds.DefaultPool()})
}

func uninstalling(name string) func(*sim) error {
	return func(s *sim) error {
		return s.run(s.hk.Change(s.t.Context(), shop, ops.UninstallAddon(name), engine.Options{}))
	}
}

func hasReleases(count int) func(*sim, *machine) bool {
	return func(s *sim, _ *machine) bool { return len(s.releases) == count }
}

func hasBalancers(count int) func(*sim, *machine) bool {
	return func(s *sim, _ *machine) bool { return len(s.balancers) == count }
}
