//go:build lab

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// released returns the operator as one who still has the last release of hk.
func (o *operator) released() *operator {
	old := *o
	old.become = func(cmd *exec.Cmd) {
		if cmd.Args[0] == "hk" {
			cmd.Path = besideLab(o.T, "release", "hk")
		}
	}
	if old.hk("version").stdout == o.hk("version").stdout {
		o.Fatal("bin/release/hk is this checkout's hk")
	}
	return &old
}

// TestRelease has today's hk take over what the last release has left.
func TestRelease(t *testing.T) {
	o := newOperator(t, "old")
	o.clusterFile(`kubernetes: {apiServer: {flags: {event-ttl: 4h}}}
nodes: {kubelet: {maxPods: 77}}
pools:
  - {name: master, roles: [master], count: 3, hetzner: {}}
  - {name: worker, roles: [worker], count: 1, hetzner: {}}`)
	old := o.released()
	old.must("create", "-f", "cluster.yaml")
	old.podsTalk(o.node("worker", 1))
	old.kubectl("create", "secret", "generic", "plans", "--from-literal", "text="+secretText)
	backup := old.backUp()
	old.kubectl("create", "configmap", "too-late")
	old.killAt(os.Kill, o.node("worker", 2), "packages", "add-worker")

	running := func(o *operator) (all string) {
		for _, name := range []string{o.node("master", 1), o.node("master", 2), o.node("master", 3), o.node("worker", 1)} {
			all += o.on(name, "pgrep -l '^(etcd|kube|containerd$|httpd)'") + "\n"
		}
		return all
	}
	servers := func(o *operator) (ids []int64) {
		all, err := cloud().Server.All(o.Context())
		labCheck(o.T, err)
		for _, server := range all {
			if server.Labels["hk/cluster"] == o.name {
				ids = append(ids, server.ID)
			}
		}
		return ids
	}
	processes, ordered := running(o), servers(o)
	o.equal("servers", fmt.Sprint(len(ordered)), "5")

	o.step("the unfinished command is resumed, and apply restarts nothing", func(o *operator) {
		o.must("add-worker")
		o.must("apply", "-f", "cluster.yaml", "--dry-run", "--overwrite") // the file still reads
		o.must("apply")
		o.settled(3, 3, 2)
		o.equal("processes", running(o), processes)
		o.kubectl("get", "configmap", "too-late") // with the release's kubeconfig
		o.podsTalk(o.node("master", 1), o.node("worker", 2))
	})
	o.step("its backup is restored", func(o *operator) {
		o.must("backup", "restore", o.name, "--yes", "--from", backup)
		o.settled(3, 3, 2)
		o.restored()
		o.equal("servers", fmt.Sprint(servers(o)), fmt.Sprint(ordered))
	})
}

// TestReleaseModules applies the last release's HCL. Today's must keep every resource of that.
func TestReleaseModules(t *testing.T) {
	for cloud := range fullModules {
		t.Run(cloud, func(t *testing.T) {
			o := newOperator(t, "kept")
			o.makeKey()
			o.fullModule(cloud, bothBalancers)
			o.released().module()
			o.destroyAtEnd()
			o.applyOnce()
			o.awaitServers()
			o.module()
			o.equal("destroyed", fmt.Sprint(o.planned("delete")), "[]")
			o.applyModule()
		})
	}
}
