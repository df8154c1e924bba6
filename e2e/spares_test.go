//go:build lab

package e2e

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
)

func in(pool string) string { return "nodeSelector: {hk/pool: " + pool + "}" }

// TestSpares has one that runs, one that is stopped and one of the user's hosts, and takes each.
func TestSpares(t *testing.T) {
	o := newOperator(t, "warm")
	o.makeKey()
	host := o.host("own")
	o.clusterFile(`pools:
  - {name: master, roles: [master], count: 1, hetzner: {type: cx23}}
  - {name: worker, roles: [worker], autoscale: {max: 3, idle: 1h}, spares: {count: 1, images: [%q]}, hetzner: {type: cx23}}
  - {name: asleep, roles: [worker], autoscale: {max: 1, idle: 1h}, spares: {count: 1, state: stopped}, %s}
  - {name: hosts, roles: [worker], autoscale: {idle: 10s}, hosts: [{name: %s, address: %s}]}`, os.Getenv("HK_LAB_IMAGE"), atOpenStack, host.Name, host.Address)
	running, stopped := o.node("worker", 1), o.node("asleep", 1)
	isOn := func(o *operator, name string) string {
		return fmt.Sprint(o.machines()[slices.IndexFunc(o.machines(), func(m machine) bool { return m.Name == name })].Running)
	}
	o.contains(o.must("create", "-f", "cluster.yaml"), "6.98 EUR a month")
	o.login()

	o.step("spares are no Nodes, and follow a change", func(o *operator) {
		o.settled(1, 1, 0)
		o.equal("the Nodes", o.kubectl("get", "nodes", "-o", "name"), "node/"+o.node("master", 1))
		o.contains(o.must("status"), "spare, stopped")
		o.contains(o.on(running, "ctr -n k8s.io images list -q"), os.Getenv("HK_LAB_IMAGE"))
		o.must("doctor")
		o.extendFile("nodes: {files: [{path: /etc/motd.d/new, content: later}]}")
		o.contains(o.applyFile(), stopped+": start: done", stopped+": files: done", stopped+": stop: done")
		o.equal("the stopped spare's power", isOn(o, stopped), "false")
		o.on(running, "test -e /etc/motd.d/new")
	})
	o.step("add-worker takes one, and orders the next", func(o *operator) {
		o.contains(o.must("add-worker", "--pool", "worker"), running+": kubeadm join: done", o.node("worker", 2)+": wait as a spare: done")
		o.settled(1, 1, 1)
		o.must("plan", "-f", "cluster.yaml", "--exit-code")
	})
	daemon := o.start("daemon", "--interval", "5s", "-v")
	o.step("the daemon starts the stopped one", func(o *operator) {
		o.deploy("cold", 1, "100m", in("asleep"))
		o.awaitRunning("cold", 1)
		o.says(daemon, "kind=decided", "take the spare "+stopped)
		o.on(stopped, "test -e /etc/motd.d/new")
	})
	o.step("a host joins, is a spare again, and joins again", func(o *operator) {
		for range 2 {
			o.deploy("own", 1, "100m", in("hosts"))
			o.awaitRunning("own", 1)
			o.awaitRest("worker", 2)
			o.kubectl("delete", "deployment", "own")
			o.eventually("the Node to go", func() error { return same(o.kubectl("get", "nodes", "-l", "hk/pool=hosts", "-o", "name"), "") })
			o.awaitRest("worker", 2)
		}
		o.says(daemon, "kind=decided", "make a spare of "+host.Name)
		o.equal("kube-proxy's rules on it", o.on(host.Name, "iptables-save | grep -c KUBE- || true"), "0")
		o.settled(1, 1, 2)
	})
	o.step("a pool grows within a person's reboot, whose drain needs the room", func(o *operator) {
		o.equal("the daemon's exit code", fmt.Sprint(daemon.stop(syscall.SIGTERM)), "0")
		o.deploy("pair", 2, "900m", in("worker"))
		o.create("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pair}, spec: {minAvailable: 1, selector: {matchLabels: {app: pair}}}}")
		o.awaitRunning("pair", 2)
		o.contains(o.must("reboot", "-l", "name="+running, "--yes", "--drain-timeout", "3m"), "take the spare "+o.node("worker", 2))
		o.awaitRunning("pair", 2)
		o.contains(o.must("autoscale"), "order as spares 1 × cx23")
		o.settled(1, 1, 3)
	})
	o.step("and within an apply, whose addon needs the room", func(o *operator) {
		o.write("app.yaml", deployment("app", 1, sleeper("cpu: 100m", "")+in("hosts")))
		o.extendFile("addons: [{name: app, namespace: default, manifest: {fromFile: app.yaml}}]")
		o.contains(o.applyFile(), "take the spare "+host.Name)
		o.settled(1, 1, 4)
	})
}
