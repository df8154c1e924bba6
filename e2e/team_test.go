//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// TestTeam has two operators share a cluster until the first leaves, and a doctor look at it.
func TestTeam(t *testing.T) {
	ada := newOperator(t, "team")
	bob := &operator{T: t, name: ada.name, home: t.TempDir()}
	adaKey, bobKey := ada.makeKey(), bob.makeKey()
	const file = "operators: [%s]\npools:\n  - {name: master, roles: [master], count: 1, hetzner: {}}\n  - {name: worker, roles: [worker], count: %d, hetzner: {}}"
	adaEntry, bobEntry := fmt.Sprintf("{name: ada, sshKeys: [%q]}", adaKey), fmt.Sprintf("{name: bob, sshKeys: [%q]}", bobKey)
	ada.clusterFile(file, "", 1)
	ada.must("create", "-f", "cluster.yaml")
	master, worker, second := ada.node("master", 1), ada.node("worker", 1), ada.node("worker", 2)

	ada.step("a second operator connects", func(ada *operator) {
		bob := bob.in(ada.T)
		bob.exits(2, "connect", bob.name)
		ada.clusterFile(file, bobEntry, 1)
		ada.contains(ada.exits(2, "apply", "-f", "cluster.yaml", "--yes"), "last working key")
		ada.clusterFile(file, adaEntry+", "+bobEntry, 1)
		ada.applyFile()

		bob.must("connect", bob.name)
		bob.must("plan", "--exit-code")
		bob.must("forget", bob.name)
		bob.equal("the list", strings.TrimSpace(bob.must("list", "-o", "json")), "[]")
		fingerprint := strings.Fields(bob.on(master, "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub"))[1]
		bob.contains(bob.exits(2, "connect", bob.name, "--master", master+".lab"), fingerprint, "--host-key")
		bob.contains(bob.exits(2, "connect", bob.name, "--master", master+".lab", "--host-key", "SHA256:wrong"), "host key")
		bob.must("connect", bob.name, "--master", master+".lab", "--host-key", fingerprint)

		bob.must("add-worker")
		ada.must("ssh", ada.name, second, "--", "true")
		ada.settled(1, 1, 2)
	})

	ada.step("doctor", func(o *operator) {
		o.contains(o.must("doctor"), "3 nodes and 3 pairs", "findings: 0")
		s, _ := o.status()
		undo := o.gatewayRules("blocked", fmt.Sprintf("chain through { type filter hook forward priority 0; ip saddr %s ip daddr %s drop; }", s.node(worker).Address, s.node(second).Address))
		o.on(master, "ip link set wg0 mtu 1300")
		o.contains(o.exits(3, "doctor", "--bundle", "report.tar.gz"), "mesh, "+worker+" and "+second, "UDP port 51820", "mtu, "+master, "MTU of 1300")
		bundle := o.run("", "tar", "-xzOf", "report.tar.gz").stdout
		o.contains(bundle, "MTU of 1300", "journalctl -u kubelet", "kubeadm init")
		if strings.Contains(bundle, o.on(master, "cat /etc/wireguard/wg0.key")) || strings.Contains(bundle, "PRIVATE KEY") {
			o.Fatal("the bundle holds a key")
		}
		undo()
		o.must("apply")

		// This path drops what is large, though both ends have the right MTU.
		undo = o.gatewayRules("narrow", fmt.Sprintf("chain through { type filter hook forward priority 0; ip saddr %s ip daddr %s meta length > 1400 drop; }", s.node(worker).Address, s.node(second).Address))
		o.eventually("the finding", func() error {
			return same(strings.Split(o.hk("cluster", "doctor").stdout, ":")[0], "mtu, "+worker+" and "+second)
		})
		undo()
	})

	ada.step("the first operator is removed", func(ada *operator) {
		bob := bob.in(ada.T)
		ada.login()
		ada.contains(ada.kubectl("auth", "whoami"), "hk:ada")
		bob.clusterFile(file, bobEntry, 2)
		bob.contains(bob.applyFile(), "may still hold the CAs", "hk:ada")
		ada.contains(ada.tryKubectl("", "get", "nodes").stderr, "Forbidden")
		bob.login()
		bob.kubectl("get", "nodes")
		for _, node := range []string{master, worker, second} {
			ada.contains(ada.exits(1, "ssh", ada.name, node, "--", "true"), "refused")
		}
		bob.settled(1, 1, 2)
	})
}
