//go:build lab

package e2e

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// TestOpenStackClosed hides a cluster behind a bastion with its ports closed, and loses each of its nodes.
func TestOpenStackClosed(t *testing.T) {
	o := newOperator(t, "shut")
	labCheck(t, openStack().SellOut(t.Context(), "b1.medium"))
	t.Cleanup(func() { labCheck(t, openStack().Reset(context.Background())) })
	o.clusterFile(`access: {mode: mesh}
pools:
  - {name: gate, roles: [bastion], count: 1, openstack: {flavor: m1.small, image: debian-13}}
  - {name: master, roles: [master], count: 1, openstack: {flavor: m1.medium, image: debian-13, private: true}}
  - name: worker
    roles: [worker]
    count: 1
    autoRepair: {grace: 10s}
    openstack: {flavors: [b1.medium, m1.large], image: debian-13, private: true, volume: {size: 20}}`)
	var backup string

	o.step("only the bastion has an address, and the worker is of its second flavour", func(o *operator) {
		o.contains(o.must("create", "-f", "cluster.yaml"), "b1.medium is sold out", "so it is a m1.large")
		gate := o.settled(1, 1, 1).node(o.node("gate", 1)).Address
		o.equal("floating IPs", fmt.Sprint(strings.Count(fmt.Sprint(o.held()), "floatingip")), "1")
		if labAnswers(gate, 22) || labAnswers(gate, 6443) {
			o.Fatal("the bastion is open")
		}
		tunnel := o.tunnel()
		o.kubectl("create", "configmap", "kept")
		backup = o.backUp()
		o.kubectl("create", "configmap", "too-late")
		tunnel.stop(syscall.SIGTERM)
	})
	o.step("the daemon replaces a worker", func(o *operator) {
		daemon := o.start("daemon", "--interval", "3s", "-v")
		o.machine("destroy", o.node("worker", 1))
		o.says(daemon, "kind=done", "replace "+o.node("worker", 1))
		daemon.stop(syscall.SIGTERM)
		o.settled(1, 1, 1)
	})
	o.step("a backup brings the master back", func(o *operator) {
		o.machine("destroy", o.node("master", 1))
		o.must("backup", "restore", o.name, "--yes", "--from", backup, "--quorum-lost")
		o.settled(1, 1, 1)
		o.tunnel()
		o.equal("the ConfigMaps", o.kubectl("get", "configmap", "kept", "too-late", "--ignore-not-found", "-o", "name"), "configmap/kept")
	})
	o.must("delete", o.name, "--yes")
	o.equal("what is left", fmt.Sprint(o.held()), "[]")
}
