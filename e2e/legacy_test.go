//go:build lab

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestLegacy runs those of hetzner-kube's command lines that need real nodes,
// with the token and the key from its file.
func TestLegacy(t *testing.T) {
	o := newOperator(t, "old")
	o.makeKey()
	o.write(".hetzner-kube/config.json", fmt.Sprintf(`{"active_context_name": "lab", "contexts": [{"name": "lab", "token": %q}],
		"ssh_keys": [{"name": "laptop", "private_key_path": %q}], "clusters": null}`, os.Getenv("HCLOUD_TOKEN"), o.keyPath()))
	o.env = []string{"HCLOUD_TOKEN="}
	typed := func(o *operator, line string) string {
		o.Helper()
		return o.must(strings.Fields(line)...)
	}

	o.step("phase by phase", func(o *operator) {
		typed(o, "create -n old -k laptop -w 0 --datacenters fsn1-dc14 --node-cidr 10.0.1.0/24 --phase infrastructure")
		for _, phase := range []string{"provision", "network-setup", "etcd -k", "install-masters -c -a", "setup-ha", "install-workers"} {
			typed(o, "phase "+phase+" old")
		}
		master := o.settled(1, 1, 0).Nodes[0]
		o.equal("the master", master.Location+" "+master.MeshAddress, "fsn1 10.0.1.1")
		o.contains(typed(o, "master-ip old"), master.Address)
	})
	o.step("kubeconfig drops no context", func(o *operator) {
		o.write(".kube/config", "{apiVersion: v1, kind: Config, contexts: [{name: other, context: {cluster: other}}]}\n")
		o.contains(typed(o, "kubeconfig old -p"), "client-key-data")
		o.contains(typed(o, "kubeconfig old -f -b"), "Added the context", "config.hk-backup")
		o.contains(o.run("", "kubectl", "--kubeconfig", filepath.Join(o.home, ".kube", "config"), "config", "get-contexts").stdout, "other", "old")
	})
	o.step("workers come and go", func(o *operator) {
		own := o.host("rack")
		typed(o, "add-worker --name old -n 1 --worker-server-type cx33 --datacenters nbg1-dc3")
		typed(o, "add-external-worker -n old -i "+own.Address)
		s, server := o.settled(1, 1, 2), o.node("worker-cx33", 1)
		o.equal("the new server's location", s.node(server).Location, "nbg1")
		o.equal("the host's address", s.node(o.node("external", 1)).Address, own.Address)

		o.contains(o.exits(2, "remove-worker", "-n", "old", "-w", server), "--yes")
		typed(o, "remove-worker -n old -w "+server+" --yes")
		typed(o, "remove-external-worker -n old -i "+own.Address+" --yes")
		o.on(own.Name, "test ! -e /sys/class/net/wg0")
		o.machine("destroy", own.Name)
	})
	o.step("a snapshot by its name", func(o *operator) {
		o.login()
		o.kubectl("create", "configmap", "kept")
		typed(o, "etcd backup old -n monday")
		o.kubectl("delete", "configmap", "kept")
		typed(o, "etcd restore old -n monday -s --yes")
		o.eventually("the data of the backup", func() error { return o.tryKubectl("", "get", "configmap", "kept").err() })
	})
	o.step("no phase wipes anything", func(o *operator) {
		typed(o, "phase etcd old")
		typed(o, "phase install-masters old")
		typed(o, "phase restart old --yes")
		o.settled(1, 1, 0)
		o.kubectl("get", "configmap", "kept")
	})
	typed(o, "delete old --yes")
}
