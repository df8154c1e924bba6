//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/remote"
)

// TestRestore loses every master and etcd node, and then the quorum.
func TestRestore(t *testing.T) {
	o := newOperator(t, "back")
	const pools = `pools:
  - {name: master, roles: [master], count: 3, hetzner: {locations: [%[1]s]}}
  - {name: etcd, roles: [etcd], count: 1, hetzner: {locations: [%[1]s]}}
  - {name: worker, roles: [worker], count: %d, hetzner: {}}`
	o.clusterFile(pools, "fsn1", 1)
	o.must("create", "-f", "cluster.yaml")
	worker, late := o.node("worker", 1), o.node("worker", 2)
	o.podsTalk(worker)
	o.kubectl("create", "secret", "generic", "plans", "--from-literal", "text="+secretText)
	backup := o.backUp()
	o.contains(o.must("backup", "list"), backup)
	o.kubectl("create", "configmap", "too-late")
	o.must("add-worker")

	o.step("a bad backup changes nothing", func(o *operator) {
		before := o.processes()
		data, err := os.ReadFile(backup)
		labCheck(o.T, err)
		o.write("short.hkbackup", string(data[:len(data)-100]))
		o.contains(o.exits(2, "backup", "restore", o.name, "--yes", "--from", "short.hkbackup"), "cut short")
		_, err = remote.GenerateKey(filepath.Join(o.home, "other-key"))
		labCheck(o.T, err)
		o.contains(o.exits(2, "backup", "restore", o.name, "--yes", "--from", backup, "--identity", "other-key"), "none of your keys")
		o.contains(o.exits(2, "backup", "restore", o.name, "--from", backup), "all that was written", "--yes")
		o.equal("processes", o.processes(), before)
		o.kubectl("get", "configmap", "too-late")
	})

	o.step("every master and etcd node is lost", func(o *operator) {
		const running = "cat /proc/sys/kernel/random/boot_id; pgrep httpd"
		before := o.on(worker, running)
		o.machine("destroy", o.node("master", 2), o.node("master", 3), o.node("etcd", 1))
		o.machine("stop", o.node("master", 1))
		o.clusterFile(pools, "hel1", 2)
		restore := []string{"backup", "restore", o.name, "--yes", "--from", filepath.Base(backup), "-f", "cluster.yaml"}
		o.contains(o.exits(2, restore...), "--quorum-lost")
		restore = append(restore, "--quorum-lost")
		o.killAt(os.Kill, "", "stop and swap data", restore...)
		o.must(restore...)

		s := o.settled(3, 1, 2)
		o.equal("the location", s.node(s.with("master")[0]).Location, "hel1")
		o.restored()
		o.equal("the worker and its pod", o.on(worker, running), before)
		o.must("add-worker")
		o.podsTalk(worker, late, o.node("worker", 3))
	})

	o.step("an old master does no harm", func(o *operator) {
		old := o.node("master", 1)
		o.machine("start", old)
		o.eventually("its kubelet", func() error {
			return o.run("", "hk-lab", "machine", "exec", old, "--", "pgrep", "kube-apiserver").err()
		})
		s := o.settled(3, 1, 3)
		for _, n := range s.Nodes {
			o.on(old, "! ping -c 1 -w 1 "+n.MeshAddress)
		}
		o.contains(o.colleague().must("status", o.name), s.with("master")[0], old+" (id")
		if nodes := o.kubectl("get", "nodes"); strings.Contains(nodes, old) {
			o.Fatalf("it is a Node again:\n%s", nodes)
		}
	})

	o.step("another cluster of that name refuses it", func(o *operator) {
		o.must("delete", o.name, "--yes")
		o.must("create", o.name, "-w", "0")
		o.contains(o.exits(2, "backup", "restore", o.name, "--yes", "--from", backup), "another cluster")
		o.settled(1, 1, 0)
	})
}

// restored checks that the cluster has what it had before the backup, and nothing later.
func (o *operator) restored() {
	o.Helper()
	o.login()
	o.equal("the Secret", o.kubectl("get", "secret", "plans", "-o", "go-template={{base64decode .data.text}}"), secretText)
	o.equal("a later object", o.kubectl("get", "configmap", "too-late", "--ignore-not-found"), "")
}

// TestScheduledBackups has the masters back up to a real S3 server, and restores from there.
func TestScheduledBackups(t *testing.T) {
	o := newOperator(t, "sched")
	o.clusterFile(`backups:
  schedule: "*:*:0/30"
  retention: 2
  s3: {endpoint: %q, bucket: backups, prefix: hk/prod, accessKey: {fromEnv: S3_ACCESS}, secretKey: {fromEnv: S3_SECRET}}
pools:
  - {name: master, roles: [master], count: 3, hetzner: {}}`, o.startS3("backups"))
	o.must("create", "-f", "cluster.yaml")
	o.login()
	o.kubectl("create", "secret", "generic", "plans", "--from-literal", "text="+secretText)
	// next waits for a backup that is newer than all that there are.
	var seen []string
	next := func(o *operator) (newest string) {
		known := len(seen)
		o.eventually("a new backup, and the oldest pruned", func() error {
			var list struct{ Backups []struct{ Place string } }
			r := o.hk("cluster", "backup", "list", "-o", "json")
			labCheck(o.T, r.err())
			labCheck(o.T, json.Unmarshal([]byte(r.stdout), &list))
			for _, b := range list.Backups {
				if newest = b.Place; !slices.Contains(seen, newest) {
					seen = append(seen, newest)
				}
			}
			if len(seen) == known || len(list.Backups) > 2 {
				return fmt.Errorf("there are %v", list.Backups)
			}
			return nil
		})
		return newest
	}

	var latest, byHand string
	o.step("they arrive, also with a master off, and old ones go", func(o *operator) {
		next(o)
		o.machine("stop", o.node("master", 1))
		for before := len(seen); len(seen) < before+2; {
			latest = next(o)
		}
		o.contains(latest, "s3://backups/hk/prod/sched-")
		byHand = strings.TrimSpace(o.hk("cluster", "backup", "create", "--out", "s3://backups/by-hand/").stdout)
		o.contains(byHand, "s3://backups/by-hand/sched-")
		o.machine("start", o.node("master", 1))
		o.awaitHealthy()
		if out := o.must("status"); strings.Contains(out, "stale") {
			o.Fatal(out)
		}
		o.must("exec", "--", "systemctl stop hk-backup.timer hk-backup.service")
		o.login()
		o.kubectl("create", "configmap", "too-late")
		o.eventually("a warning", func() error { return same(fmt.Sprint(strings.Contains(o.must("status"), "backup is stale")), "true") })
	})

	o.step("one is restored in place, over a rotated key", func(o *operator) {
		o.killAt(os.Kill, "", "renew certificates (round 3)", "rotate", "encryption-key", o.name, "--yes")
		before := o.secretKeyName()
		o.must("rotate", "encryption-key", o.name, "--yes")
		if after := o.secretKeyName(); after == before || strings.Contains(o.on(o.node("master", 3), "cat /etc/hk/pki*/encryption.yaml"), before) {
			o.Fatalf("the Secret went from the key %s to %s, or the old key is still there", before, after)
		}
		o.write("kept.hkbackup", "")
		o.exits(2, "backup", "create", "--out", "kept.hkbackup")

		revision := o.kubectl("get", "configmap", "too-late", "-o", "jsonpath={.metadata.resourceVersion}")
		o.must("backup", "restore", o.name, "--yes", "--from", byHand)
		o.settled(3, 3, 0)
		o.restored()
		o.contains(o.on(o.node("master", 1), etcdctl+" get /registry --rev "+revision+" 2>&1 || true"), "compacted")
	})

	o.step("and after the quorum is lost, from an empty home folder", func(o *operator) {
		next(o)
		o.must("exec", "--", "systemctl stop hk-backup.timer hk-backup.service")
		seen = nil
		latest = next(o)
		o.kubectl("create", "configmap", "too-late")
		o.machine("destroy", o.node("master", 1), o.node("master", 3))
		o.contains(o.exits(2, "apply", "--yes"), "backup restore")
		o.must("forget", o.name)
		o.must("backup", "restore", o.name, "--yes", "--from", latest)
		o.podsTalk(o.settled(3, 3, 0).with("master")[:2]...)
		o.restored()
	})
}

// secretKeyName returns the name of the key that the Secret is stored under.
func (o *operator) secretKeyName() string {
	o.Helper()
	return o.on(o.node("master", 1), etcdctl+" get /registry/secrets/default/plans | grep -aoP 'k8s:enc:secretbox:v1:\\K[^:]+'")
}

// backUp makes a backup, and returns its path.
func (o *operator) backUp(flags ...string) string {
	o.Helper()
	r := o.hk(append([]string{"cluster", "backup", "create"}, flags...)...)
	labCheck(o.T, r.err())
	return strings.TrimSpace(r.stdout)
}
