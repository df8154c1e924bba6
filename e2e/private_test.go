//go:build lab

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// TestPrivateNetwork hides the master and a worker behind a bastion, and adds a host from outside.
func TestPrivateNetwork(t *testing.T) {
	o := newOperator(t, "hid")
	o.makeKey()
	rack := o.host("rack")
	o.clusterFile(`hetzner: {network: {}}
api: {loadBalancer: {}}
ingress: {loadBalancer: {}}
pools:
  - {name: gate, roles: [bastion], count: 1, hetzner: {}}
  - {name: master, roles: [master], count: 1, hetzner: {private: true}}
  - {name: worker, roles: [worker], count: 1, hetzner: {private: true}}
  - {name: metal, roles: [worker], hosts: [{name: %s, address: %s}], taints: ["own:NoSchedule"]}`, rack.Name, rack.Address)
	o.must("create", "-f", "cluster.yaml")
	master, worker := o.node("master", 1), o.node("worker", 1)
	getsOutAs := func(o *operator, bastion string) {
		o.Helper()
		s, _ := o.status()
		o.eventually("a way out", func() error {
			return same(strings.TrimSpace(o.tryKubectl("", "exec", "on-"+worker, "--", "wget", "-qO-", "-T", "3", "http://"+os.Getenv("HK_LAB_GATEWAY")).stdout), s.node(bastion).Address)
		})
	}

	o.step("pods move 10 MB over it, and get out through the bastion", func(o *operator) {
		s := o.settled(1, 1, 2)
		o.on(worker, "test ! -e /sys/class/net/eth0")
		o.equal("the MTU", o.on(worker, "cat /sys/class/net/wg0/mtu"), "1370")
		o.contains(o.on(o.node("gate", 1), "wg show wg0 endpoints"), s.node(master).Address+":51820", rack.Address+":51820")
		o.podsTalk(master, worker, rack.Name)
		getsOutAs(o, o.node("gate", 1))
		o.serveIngress()
		o.greets(o.balancer("ingress"), "hello")
		o.equal("the name", strings.TrimSpace(o.must("ssh", o.name, worker, "--", "hostname")), worker)
		o.colleague().must("plan", "-f", o.home+"/cluster.yaml", "--exit-code")
	})

	o.step("the way out is back after a reboot", func(o *operator) {
		o.machine("reboot", o.node("gate", 1), worker)
		o.awaitHealthy()
		getsOutAs(o, o.node("gate", 1))
		o.must("reboot", "-l", "pool=gate", "--yes")
		o.on(worker, "ip route delete default")
		o.contains(o.exits(3, "plan", "--exit-code"), "no default route")
		o.applyFile()
	})

	o.step("the bastion is replaced, alive and dead", func(o *operator) {
		o.must("replace-node", o.name, o.node("gate", 1), "--yes")
		getsOutAs(o, o.node("gate", 2))
		o.extendFile("access: {mode: mesh, api: [0.0.0.0/0, '::/0']}")
		o.applyFile()
		o.closed(o.node("gate", 2))
		o.machine("destroy", o.node("gate", 2))
		o.contains(o.must("replace-node", o.name, o.node("gate", 2), "--yes"), "without a bastion")
		o.awaitHealthy() // the host from outside learns the new address from each private node's next keepalive
		o.settled(1, 1, 2)
		o.closed(o.node("gate", 3))
		getsOutAs(o, o.node("gate", 3))
	})

	o.must("delete", o.name, "--yes")
	left, err := cloud().Network.All(o.Context())
	labCheck(o.T, err)
	o.equal("networks", fmt.Sprint(len(left)), "0")
}
