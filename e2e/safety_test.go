//go:build lab

package e2e

import (
	"fmt"
	"os"
	"testing"
)

// TestSafety asks for restarts and removals while hk cannot see all that they depend on.
func TestSafety(t *testing.T) {
	o := newOperator(t, "safe")
	const rules = "rules: [{level: None}]"
	o.clusterFile(`kubernetes: {audit: {policy: "{apiVersion: audit.k8s.io/v1, kind: Policy, ` + rules + `}"}}
pools:
  - {name: master, roles: [master], count: 1, hetzner: {}}
  - {name: worker, roles: [worker], count: 2, hetzner: {}}`)
	o.must("create", "-f", "cluster.yaml")
	o.login()
	master, worker, other := o.node("master", 1), o.node("worker", 1), o.node("worker", 2)
	o.servePod("guarded", other, os.Getenv("HK_LAB_IMAGE"))
	o.create(fmt.Sprintf(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /srv},
  claimRef: {namespace: default, name: data}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: none}, spec: {minAvailable: 1, selector: {}}}`, worker))
	o.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/guarded")

	o.step("an unfinished reboot outlasts another command", func(o *operator) {
		o.exits(1, "reboot", "-l", "name="+other, "--yes", "--drain-timeout", "2s")
		o.contains(o.must("scale", "--pool", "worker", "--count", "2"), "an earlier reboot is not finished")
		o.contains(o.hk("cluster", "list").stdout, "unfinished reboot")
		o.must("apply", "--abandon")
		o.settled(1, 1, 2)
	})
	o.step("a bad audit policy is rolled back with its file", func(o *operator) {
		o.editFile(rules, "omitStages: [Bogus], "+rules)
		o.contains(o.exits(1, "apply", "-f", "cluster.yaml", "--yes"), "has its old ones again")
		o.on(master, "! grep Bogus /etc/hk/kubernetes/audit-policy.yaml")
		o.kubectl("get", "nodes")
		o.editFile("omitStages: [Bogus], ", "")
		o.applyFile()
		o.on(master, "test ! -e /var/lib/hk/previous/control-plane")
	})
	o.step("no worker is removed while the API is down", func(o *operator) {
		o.on(master, "systemctl stop kubelet; pkill -KILL kube-apiserver")
		o.contains(o.exits(2, "remove-node", o.name, worker, "--yes"), "cannot see whether there are local volumes")
		o.on(master, "systemctl start kubelet")
		o.awaitHealthy()
		o.contains(o.exits(2, "remove-node", o.name, worker, "--yes"), "default/data")
	})
	o.step("a worker without SSH is drained within its budget", func(o *operator) {
		o.on(other, "systemctl stop ssh.socket || true; systemctl stop ssh")
		remove := []string{"remove-node", o.name, other, "--yes", "--drain-timeout"}
		o.contains(o.exits(1, append(remove, "5s")...), "default/none")
		o.kubectl("delete", "pdb", "none")
		o.must(append(remove, "2m")...)
		o.settled(1, 1, 1)
	})
	o.step("without a state or a master, delete goes by labels", func(o *operator) {
		o.machine("destroy", master)
		o.must("forget", o.name)
		o.contains(o.exits(2, "delete", o.name, "--yes"), "--force")
		o.must("delete", o.name, "--yes", "--force")
		o.equal("machines", fmt.Sprint(o.machines()), "[]")
	})
}
