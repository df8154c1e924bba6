//go:build lab

package e2e

import (
	"fmt"
	"testing"
)

// TestRoughHosts has three masters with one odd hostname, a join that fails, and a worker that is added while much is amiss.
func TestRoughHosts(t *testing.T) {
	o := newOperator(t, "rough")
	o.makeKey()
	a, b, c, worker := o.host("a"), o.host("b"), o.host("c"), o.host("worker")
	all := []machine{a, b, c, worker}
	for _, m := range all {
		o.on(m.Name, "hostname Rack-7.Example.COM")
	}
	entry := func(m machine) string { return fmt.Sprintf("{name: %s, address: %s}", m.Name, m.Address) }
	o.clusterFile("ssh: {privateKey: %s}\npools:\n  - {name: control, roles: [master], hosts: [%s, %s, %s]}\n", o.keyPath(), entry(a), entry(b), entry(c))
	create := []string{"create", "-f", "cluster.yaml"}

	o.step("a failed join is reset, and the member keeps its data", func(o *operator) {
		o.must(append(create, "--phase", "provision")...)
		o.on(b.Name, "mkdir -p /var/lib/kubelet/config.yaml") // kubeadm cannot write that file, and its reset removes the folder
		o.contains(o.exits(1, create...), b.Name+": kubeadm join", "config.yaml")
		const member = "pgrep -x etcd; find /var/lib/hk-etcd -name db -printf '%p %i\\n'; " + etcdctl + " member list"
		before := o.on(b.Name, member)
		o.contains(before, "/snap/db")
		o.must(create...)
		o.contains(o.run("", "grep", "-rh", "cleaning up after an attempt", o.hkHome()).stdout, b.Name)
		o.equal("the member", o.on(b.Name, member), before)
		o.settled(3, 3, 0)
		o.podsTalk(a.Name, b.Name)
	})

	o.step("a worker is added during a stream, with a node off and another out of its reach", func(o *operator) {
		keys := func() string { return o.on(a.Name, "wg show wg0 public-key") + o.on(b.Name, "wg show wg0 public-key") }
		before := keys()
		inPod := func(script string) result { return o.tryKubectl("", "exec", "on-"+a.Name, "--", "sh", "-c", script) }
		// The reader takes 10 kB a second, so one connection is at work until it is told to hurry.
		labCheck(o.T, inPod(fmt.Sprintf(`(wget -qO- http://%s:8080/big | { until [ -e /www/enough ]; do dd bs=2k count=1; sleep 0.2; done; cat; } | wc -c >/www/count) </dev/null >/dev/null 2>&1 &`,
			o.kubectl("get", "pod", "on-"+b.Name, "-o", "jsonpath={.status.podIP}"))).err())

		o.machine("stop", c.Name)
		undo := o.gatewayRules("apart", fmt.Sprintf("chain through { type filter hook forward priority 0; ip saddr { %[1]s, %[2]s } ip daddr { %[1]s, %[2]s } drop; }", b.Address, worker.Address))
		o.editFile("\npools:\n", "\npools:\n  - {name: rack, roles: [worker], hosts: ["+entry(worker)+"]}\n")
		apply := []string{"apply", "-f", "cluster.yaml", "--yes"}
		o.contains(o.exits(1, apply...), worker.Name+" cannot reach "+b.Name+" over the mesh")
		undo()
		o.contains(o.must(apply...), "Warning: "+c.Name)

		o.machine("start", c.Name)
		o.awaitHealthy()
		o.contains(o.exits(3, "plan", "--exit-code"), c.Name, "peers")
		o.applyFile()
		o.on(c.Name, "ping -c 1 -w 30 "+o.settled(3, 3, 1).node(worker.Name).MeshAddress)
		o.equal("the keys", keys(), before)
		labCheck(o.T, inPod("test ! -s /www/count && touch /www/enough").err())
		o.eventually("the whole stream", func() error { return same(inPod("cat /www/count").stdout, "10485760\n") })
	})

	o.step("each node reboots, without hk", func(o *operator) {
		for _, m := range all {
			o.machine("reboot", m.Name)
			o.eventually("a report from its new boot", func() error {
				return same(o.tryKubectl("", "get", "node", m.Name, "-o", "jsonpath={.status.nodeInfo.bootID}").stdout, o.on(m.Name, bootID))
			})
			o.awaitHealthy()
		}
		o.settled(3, 3, 1)
		o.podsTalk(c.Name, worker.Name)
	})
}
