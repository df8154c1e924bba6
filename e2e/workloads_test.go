//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// statefulSet starts db-0, as a user other than root, with a claim of the default class at /data.
func (o *operator) statefulSet() {
	o.Helper()
	o.create(fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {terminationGracePeriodSeconds: 1, securityContext: {runAsUser: 1234},
    containers: [{name: db, image: %q, command: [sleep, 1d], volumeMounts: [{name: data, mountPath: /data}]}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`, os.Getenv("HK_LAB_IMAGE")))
}

// inDB runs a script in db-0, once that runs.
func (o *operator) inDB(script string) (out string) {
	o.Helper()
	o.eventually("db-0", func() error {
		r := o.tryKubectl("", "exec", "db-0", "--", "sh", "-ec", "cd /data; "+script)
		out = r.stdout
		return r.err()
	})
	return out
}

// volumeListing shows owners, modes, links and content.
const volumeListing = `find . -exec stat -c '%N %u %a' {} + | sort; find . -type f -exec md5sum {} + | sort`

func (o *operator) awaitVolume(want string) {
	o.Helper()
	o.login()
	o.eventually("the volume's data", func() error { return same(o.inDB(volumeListing), want) })
}

// TestWorkloads runs what people run first on a cluster with hk's default addons.
func TestWorkloads(t *testing.T) {
	o := newOperator(t, "work").withDefaultAddons()
	o.must("create", o.name)
	worker := o.settled(1, 1, 1).node(o.node("worker", 1))
	o.login()
	o.statefulSet()
	o.inDB(`mkdir -m 700 'a folder'; echo first >'a folder/.note'; ln -s 'a folder' link; dd if=/dev/urandom of=large bs=1M count=20`)
	data := o.inDB(volumeListing)

	o.step("a Node has its public address, and keeps some of itself", func(o *operator) {
		o.equal("its addresses", o.kubectl("get", "node", worker.Name, "-o", "jsonpath={.status.addresses[*].address}"), worker.MeshAddress+" "+worker.Address+" "+worker.Name)
		o.contains(o.kubectl("get", "nodes", "-o", "jsonpath={..allocatable.cpu}"), "730m", "880m")
		o.contains(o.on(worker.Name, "systemd-inhibit --list"), "kubelet")
	})
	o.step("a claim keeps its data over a reboot", func(o *operator) {
		before := o.on(worker.Name, bootID)
		o.must("reboot", "-l", "role=worker", "--yes")
		if o.on(worker.Name, bootID) == before {
			o.Fatal("it did not reboot")
		}
		o.awaitVolume(data)
	})
	o.step("kubectl top answers, and an HPA scales under load", func(o *operator) {
		o.eventually("figures", func() error {
			return same(strconv.Itoa(strings.Count(o.tryKubectl("", "top", "nodes").stdout, "Mi")), "2")
		})
		o.create(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: busy}, spec: {selector: {matchLabels: {app: busy}},
  template: {metadata: {labels: {app: busy}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: busy, image: %q,
    command: [sh, -c, "while :; do :; done"], resources: {requests: {cpu: 10m}, limits: {cpu: 50m}}}]}}}}`, os.Getenv("HK_LAB_IMAGE")))
		o.kubectl("autoscale", "deployment", "busy", "--max=3")
		o.eventually("three pods", func() error {
			return same(o.kubectl("get", "deployment", "busy", "-o", "jsonpath={.status.readyReplicas}"), "3")
		})
		o.kubectl("delete", "deployment,hpa", "busy")
	})

	backup := o.backUp("--volumes")
	o.must("plan", "--exit-code")
	o.step("a restore of lost volumes leaves one that is there", func(o *operator) {
		o.inDB("echo later >later")
		o.must("backup", "restore", o.name, "--yes", "--from", backup, "--volumes", "lost")
		o.login()
		o.equal("the later file", o.inDB("cat later"), "later\n")
	})
	o.step("after every node is destroyed, a restore brings the data back", func(o *operator) {
		o.machine("destroy", o.node("master", 1), worker.Name)
		restore := []string{"backup", "restore", o.name, "--yes", "--from", backup}
		o.killAt(os.Kill, "", "restore volumes (round 2)", restore...)
		o.contains(o.exits(2, "apply"), "half restored")
		o.must(restore...)
		o.awaitVolume(data)
		o.settled(1, 1, 1)
	})
	o.step("its data goes with its claim, on the new node too", func(o *operator) {
		o.kubectl("delete", "statefulset/db", "pvc/data-db-0")
		// If the killed restore had begun its job on the master, the second has set that copy aside.
		o.eventually("the folder to go", func() error {
			return same(o.on(o.node("worker", 2), "ls -I '*.hk-replaced-*' /var/lib/hk-volumes"), "")
		})
	})
}

// TestScheduledVolumes has a master save volumes to a real S3 server, and restores them with nothing but the bucket and the key.
func TestScheduledVolumes(t *testing.T) {
	o := newOperator(t, "vols")
	o.clusterFile(`storage: {local: on}
backups:
  schedule: yearly
  retention: 1
  volumes: true
  s3: {endpoint: %q, bucket: backups, prefix: hk, accessKey: {fromEnv: S3_ACCESS}, secretKey: {fromEnv: S3_SECRET}}
pools:
  - {name: master, roles: [master], count: 1, hetzner: {}}`, o.startS3("backups"))
	o.must("create", "-f", "cluster.yaml")
	o.login()
	o.statefulSet()
	master := o.node("master", 1)
	tick := func(o *operator) (place, log string) {
		log = o.on(master, "start=$(date +%s); systemctl start hk-backup || true; journalctl -o cat -u hk-backup --since @$start; sleep 1")
		return "s3://backups/hk/" + o.on(master, "cut -d' ' -f2 /var/lib/hk/last-backup"), log
	}
	// A backup counts for a tick for half a turn, so there would be no second one for minutes.
	o.on(master, `sed -i 's/^turn=.*/turn=0/' /etc/hk/backup/backup.env`)
	o.inDB("echo old >note")
	// Only the state's own key stops the schedule, and not one of that name in an addon's values.
	o.on(master, `sed -i.whole '2i\  "restore": {},' /var/lib/hk/state.json`)
	o.contains(o.on(master, "systemctl start hk-backup || journalctl -o cat -u hk-backup"), "a restore is under way")
	o.on(master, `sed -i '2s/^/    /' /var/lib/hk/state.json`)
	first, _ := tick(o)
	o.on(master, "mv /var/lib/hk/state.json{.whole,}")
	o.inDB("echo new >note")
	data := o.inDB(volumeListing)
	latest, log := tick(o)
	o.contains(log, "removing "+strings.TrimPrefix(first, "s3://backups/hk/"), "Finished hk-backup")
	o.equal("the snapshots that are left", fmt.Sprint(len(o.objects("backups", "/snapshots/"))), "1")

	o.step("a volume that cannot be read pushes out no whole backup", func(o *operator) {
		o.on(master, "mv /var/lib/hk-volumes{,.away}")
		last, log := tick(o)
		o.on(master, "mv /var/lib/hk-volumes{.away,}")
		o.contains(log, `vols-partial.hkbackup, which lacks the data of "default/data-db-0"`)
		o.equal("the last backup", last, latest)
	})
	o.step("nor does one whose node has left, or that is not wanted", func(o *operator) {
		for name, where := range map[string]string{
			"orphan":   `}, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [gone]}]}]}},`,
			"unwanted": `, labels: {hk/backup: "false"}}, spec: {`,
		} {
			const size = `storageClassName: "", accessModes: [ReadWriteOnce]`
			o.create(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s%[2]s %[3]s, capacity: {storage: 1Gi}, hostPath: {path: /srv}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[1]s}, spec: {%[3]s, volumeName: %[1]s, resources: {requests: {storage: 1Gi}}}}`, name, where, size))
			o.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "pv/"+name)
		}
		latest, log = tick(o)
		o.contains(log, "since gone has left the cluster", "Finished hk-backup")
		o.contains(o.must("backup", "create", "--volumes"), `lacks the data of "default/orphan"`)
		o.kubectl("label", "pv/unwanted", "hk/backup-")
		o.contains(o.exits(1, "backup", "create", "--volumes"), "unwanted does not name one node")
	})
	o.step("a restore in place sets the newer data aside", func(o *operator) {
		o.inDB("echo newest >note")
		o.contains(o.exits(2, "backup", "restore", o.name, "--from", latest), "1 local volumes", "--yes")
		o.must("backup", "restore", o.name, "--yes", "--from", latest)
		o.awaitVolume(data)
		o.equal("what was set aside", o.on(master, "cat /var/lib/hk-volumes/*.hk-replaced-*/note"), "newest")
	})
	o.step("without state, it takes the fingerprint", func(o *operator) {
		var status struct{ BackupFingerprint string }
		labCheck(o.T, json.Unmarshal([]byte(o.hk("cluster", "status", "-o", "json").stdout), &status))
		o.machine("destroy", master)
		labCheck(o.T, os.RemoveAll(o.hkHome()+"/clusters"))
		restore := []string{"backup", "restore", o.name, "--yes", "--from", latest, "-f", "cluster.yaml", "--quorum-lost"}
		o.contains(o.exits(2, restore...), "anyone who can write to the bucket")
		o.must(append(restore, "--trust", status.BackupFingerprint)...)
		o.awaitVolume(data)
	})
}

// TestWorkloadsOnOwnHosts loses every host, and brings a volume back on others.
func TestWorkloadsOnOwnHosts(t *testing.T) {
	o := newOperator(t, "rack")
	o.makeKey()
	hosts := func(suffix string) (master, worker machine) {
		master, worker = o.host("master"+suffix), o.host("worker"+suffix)
		o.hostsFile([]machine{master}, []machine{worker})
		o.extendFile("storage: {local: on}")
		return master, worker
	}
	master, worker := hosts("")
	o.must("create", "-f", "cluster.yaml")
	o.login()
	o.statefulSet()
	o.inDB("echo kept >note")
	// A second volume shares the folder, and so must not be taken for a stranger in its way.
	const size = `storageClassName: "", accessModes: [ReadWriteOnce]`
	o.create(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: twin}, spec: {%[1]s, capacity: {storage: 1Gi}, hostPath: {path: %[2]s},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[3]s]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: twin}, spec: {%[1]s, volumeName: twin, resources: {requests: {storage: 1Gi}}}}`,
		size, o.on(worker.Name, "ls -d /var/lib/hk-volumes/*"), worker.Name))
	o.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "pv/twin")
	data, backup := o.inDB(volumeListing), o.backUp("--volumes")
	_, successor := hosts("-new")
	o.machine("destroy", master.Name, worker.Name)
	// The volumes are asked for only when the restore is resumed.
	restore := []string{"backup", "restore", o.name, "--yes", "--from", backup, "-f", "cluster.yaml", "--quorum-lost", "--volumes"}
	o.killAt(os.Kill, successor.Name, "kubeadm join (round 2)", append(restore, "none")...)
	o.must(append(restore, "all")...)
	o.awaitVolume(data)
	o.equal("the volumes' nodes", o.kubectl("get", "pv", "-o", "jsonpath={..values[0]}"), successor.Name+" "+successor.Name)
	o.settled(1, 1, 1)
}
