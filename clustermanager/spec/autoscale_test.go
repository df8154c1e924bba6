package spec

import "testing"

func TestAutoscaleIsRefusedWithItsLine(t *testing.T) {
	const hosts = "hosts: [{name: a, address: 192.0.2.1}]"
	for pool, want := range map[string]string{
		"roles: [master], hetzner: {}, autoscale: {max: 3}":                       "pools[1].autoscale: is only for pools whose one role is worker",
		"roles: [worker, etcd], hetzner: {}, autoscale: {max: 3}":                 "pools[1].autoscale: is only for",
		"roles: [etcd], count: 1, hetzner: {}, spares: {count: 1}":                "pools[1].spares: is only for",
		"roles: [worker], hetzner: {}, autoscale: {min: 4, max: 3}":               "pools[1].autoscale.min: is 4, which is above the max of 3",
		"roles: [worker], hetzner: {}, autoscale: {min: -1, max: 3}":              "pools[1].autoscale.min: must not be negative",
		"roles: [worker], hetzner: {}, autoscale: {}":                             "pools[1].autoscale.max: is required",
		"roles: [worker], hetzner: {}, autoscale: {max: 3}, count: 4":             "pools[1].count: is 4, which is outside autoscale's range of 0 to 3",
		"roles: [worker], hetzner: {}, autoscale: {min: 1, max: 3}, count: 0":     "pools[1].count: is 0, which is outside",
		"roles: [worker], hetzner: {}, autoscale: {max: 3, idle: 600}":            `pools[1].autoscale.idle: "600" is not a duration`,
		"roles: [worker], hetzner: {}, autoscale: {max: 1}, spares: {count: 2}":   "pools[1].spares.count: is 2, and max counts spares too",
		"roles: [worker], hetzner: {}, spares: {count: -1}":                       "pools[1].spares.count: must not be negative",
		"roles: [worker], hetzner: {}, spares: {count: 1, state: cold}":           "pools[1].spares.state:",
		"roles: [worker], hetzner: {}, spares: {count: 1, images: ['a; reboot']}": `pools[1].spares.images[0]: "a; reboot" is not an image`,
		"roles: [worker], autoscale: {max: 2}, " + hosts:                          "pools[1].autoscale.max: is 2, and the pool has only 1 hosts",
		"roles: [worker], autoscale: {}, spares: {state: stopped}, " + hosts:      "pools[1].spares: takes only images",
	} {
		_, err := load(base + "  - {name: w, " + pool + "}\n")
		wantProblems(t, err, "stdin:6: "+want)
	}
	for rest, want := range map[string]string{
		"hetzner: {}}\nautoscale: {monthlyLimit: -5}":                "stdin:7: autoscale.monthlyLimit: is -5",
		"openstack: {image: debian}}\nautoscale: {monthlyLimit: 50}": "stdin:7: autoscale.monthlyLimit: cannot be kept, since hk has no prices for the pool w",
		"hetzner: {}}\ninfrastructure: external":                     "stdin:6: pools[1].autoscale: cannot be had with infrastructure: external",
		"hetzner: {}}\netcd: {members: 3}":                           "stdin:7: etcd.members: is 3, and the cluster has only 1 nodes",
	} {
		_, err := load(base + "  - {name: w, roles: [worker], autoscale: {max: 3}, " + rest + "\n")
		wantProblems(t, err, want)
	}
}
