//go:build lab

package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/e2e/lab/artifacts"
)

// TestVMCommands shows that the lab's commands work on a VM, and that its disk loses what was not synced.
func TestVMCommands(t *testing.T) {
	o := newOperator(t, "qemu")
	o.makeKey()
	vm := o.host("vm", "--vm")
	if _, code := labRun(t, "exit 7", "machine", "exec", vm.Name, "--", "sh"); code != 7 {
		t.Errorf("machine exec exited %d, want 7", code)
	}
	o.machine("cut", vm.Name)
	if labAnswers(vm.Address, 22) {
		t.Error("a VM that is cut off answers")
	}
	o.machine("mend", vm.Name)
	labEventually(t, "sshd after mend", func() bool { return labAnswers(vm.Address, 22) })

	o.on(vm.Name, "echo kept >/root/synced; sync; echo lost >/root/unsynced")
	o.machine("stop", vm.Name)
	if running, _ := labState(t, vm.Name); running || labAnswers(vm.Address, 22) {
		t.Error("a stopped VM is running")
	}
	o.machine("start", vm.Name)
	o.equal("what the disk kept", o.on(vm.Name, "cat /root/*synced"), "kept")

	before := o.on(vm.Name, bootID)
	labRun(t, "", "machine", "exec", vm.Name, "--", "systemd-run", "--on-active=1", "reboot")
	o.eventually("a new boot", func() error {
		if after, code := labRun(t, bootID, "machine", "exec", vm.Name, "--", "sh"); code != 0 || after == before {
			return fmt.Errorf("got %q", after)
		}
		return nil
	})
}

var vmMaster = flag.Bool("vm-master", false, "make the master a VM too, which holds its leases only with KVM")

// TestVM has etcd and two workers on kernels of their own, beside ordinary machines, and cuts their power.
// etcd has a VM to itself: an emulated one that also runs pods answers so slowly that the API server fails its probes.
// The second worker comes last, since three emulated VMs that work at once need more than two cores.
func TestVM(t *testing.T) {
	o := newOperator(t, "kernel")
	o.needsDefaults()
	o.makeKey()
	etcd, worker, ordinary := o.host("etcd", "--vm"), o.host("worker", "--vm"), o.host("ordinary")
	master, vms := o.host("master", fmt.Sprint("--vm=", *vmMaster), "--cpus=2"), []machine{etcd, worker}
	if *vmMaster {
		vms = append(vms, master)
	}
	entry := func(m machine) string { return fmt.Sprintf("{name: %s, address: %s}", m.Name, m.Address) }
	o.clusterFile(`ssh: {privateKey: %s}
pools:
  - {name: control, roles: [master], hosts: [%s]}
  - {name: store, roles: [etcd], hosts: [%s]}
  - {name: rack, roles: [worker], hosts: [%s, %s]}
`, o.keyPath(), entry(master), entry(etcd), entry(worker), entry(ordinary))
	create := []string{"create", "-f", "cluster.yaml"}
	intact := func(o *operator) {
		o.awaitHealthy()
		o.runs(artifacts.NewestKubernetes, o.settled(1, 1, 2))
		for _, m := range vms {
			o.whole(m)
		}
	}

	o.step("preflight names a clock that is ten minutes off", func(o *operator) {
		o.on(worker.Name, "date -s '+10 min'; grep -q ^/dev/ /proc/swaps")
		o.contains(o.exits(2, create...), worker.Name+": its clock is ")
		o.on(worker.Name, "date -s '-10 min'; test ! -e /var/lib/hk")
	})
	o.step("the power fails during create", func(o *operator) {
		provision := slices.Concat(create, []string{"--phase", "provision"}) // so that etcd cannot start before its cut
		o.cutPowerAt(event{etcd.Name, "downloads", "done"}, atOnce, provision...)
		o.cutPowerAt(event{worker.Name, "images", "done"}, atOnce, provision...)
		o.cutPowerAt(event{etcd.Name, "etcd", "started"}, "sleep 8", create...)
		if *vmMaster {
			o.cutPowerAt(event{master.Name, "kubeadm init", "started"}, "sleep 20", create...)
		}
		o.cutPowerAt(event{worker.Name, "kubeadm join", "started"}, appears("/var/lib/kubelet/config.yaml"), create...)
		o.cutPowerAt(event{worker.Name, "kubeadm join", "done"}, atOnce, create...)
		o.must(create...)
		intact(o)
	})
	o.step("AppArmor and cgroup v2 confine a pod", func(o *operator) {
		o.podsTalk(worker.Name, ordinary.Name)
		o.equal("the profile", o.kubectl("exec", "on-"+worker.Name, "--", "cat", "/proc/self/attr/current"), "cri-containerd.apparmor.d (enforce)")
		o.create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: greedy}, spec: {nodeName: %s, restartPolicy: Never, containers: [{name: greedy, image: %q,
  resources: {limits: {memory: 32Mi}}, command: [sh, -c, "cat /sys/fs/cgroup/memory.max; sleep 5; dd if=/dev/zero of=/dev/null bs=100M count=1"]}]}}`, worker.Name, os.Getenv("HK_LAB_IMAGE")))
		o.eventually("the pod to be killed", func() error {
			return same(o.tryKubectl("", "get", "pod", "greedy", "-o", "jsonpath={..state.terminated.reason}").stdout, "OOMKilled")
		})
		o.contains(o.kubectl("logs", "greedy"), fmt.Sprint(32<<20))
		o.kubectl("delete", "pod", "greedy")
	})
	o.step("a restart of systemd-networkd leaves the routes", func(o *operator) {
		const routes = "ip -4 route; ip -4 -br address"
		before := o.on(worker.Name, routes)
		o.put(worker.Name, "/run/systemd/network/99-all.network", "[Match]\nName=wg* veth*\n[Network]\nDHCP=yes\n")
		o.on(worker.Name, "systemctl restart systemd-networkd; sleep 10")
		o.equal("routes and addresses", o.on(worker.Name, routes), before)
		o.fetches("on-"+ordinary.Name, "on-"+worker.Name)
	})
	o.step("doctor names a clock that nothing keeps in sync", func(o *operator) {
		o.contains(o.hk("cluster", "doctor").stdout, "nothing keeps its clock in sync")
	})
	o.step("the power fails during a change", func(o *operator) {
		o.kubectl("delete", "pods", "--all")
		o.editFile("{name: rack, ", "{name: rack, packages: [jq], files: [{path: /etc/hk-note, content: whole}], ")
		apply := []string{"apply", "-f", "cluster.yaml", "--yes"}
		o.cutPowerAt(event{worker.Name, "files", "done"}, atOnce, apply...)
		o.cutPowerAt(event{worker.Name, "packages", "started"}, appears("/usr/bin/jq"), apply...)
		o.must(apply...)
		o.extendFile("kubernetes: {apiServer: {flags: {event-ttl: 2h}}}")
		o.cutPowerAt(event{master.Name, "control plane", "started"}, "sleep 10", apply...)
		o.must(apply...)
		intact(o)
		o.equal("the file", o.on(worker.Name, "jq -Rr . /etc/hk-note"), "whole")
		o.contains(o.on(master.Name, "pgrep -a kube-apiserver"), "--event-ttl=2h")
	})
	o.step("swap is off after a reboot", func(o *operator) {
		o.machine("stop", worker.Name)
		o.machine("start", worker.Name)
		o.equal("swap", o.on(worker.Name, "until systemctl -q is-active kubelet; do sleep 2; done; grep -q swap /etc/fstab; swapon --show"), "")
		o.awaitHealthy()
	})
	o.step("pods talk over the kernel's WireGuard, at the full MTU", func(o *operator) {
		second := o.host("second", "--vm")
		o.editFile(entry(worker), entry(worker)+", "+entry(second))
		o.applyFile()
		o.podsTalk(second.Name, worker.Name, ordinary.Name)
		for _, m := range append(vms, second) {
			o.contains(o.on(m.Name, "ip -d link show wg0; ! pgrep wireguard-go"), "\n    wireguard ")
		}
		for from, to := range map[machine]machine{second: worker, worker: ordinary, ordinary: second} {
			o.equal("a pod's MTU", o.kubectl("exec", "on-"+from.Name, "--", "cat", "/sys/class/net/eth0/mtu"), "1420")
			o.on(from.Name, `nsenter -n -t "$(pgrep -o httpd)" ping -M do -s 1392 -c 3 -w 30 `+o.kubectl("get", "pod", "on-"+to.Name, "-o", "jsonpath={.status.podIP}"))
		}
	})
}

const bootID = "cat /proc/sys/kernel/random/boot_id"

const atOnce = ""

// appears waits up to five minutes for a file. It starts no sleep, which an emulated processor would be busy with.
func appears(path string) string {
	return "exec 9<> <(:); until [[ -e " + path + " ]]; do ((SECONDS < 300)); read -rt 0.2 -u 9 || true; done"
}

// cutPowerAt runs hk cluster ARGS, and cuts the power of the event's node once a script there
// has ended after the event. hk is killed too, so that the next run finds what the disk kept.
func (o *operator) cutPowerAt(when event, wait string, args ...string) {
	o.Helper()
	began := time.Now()
	o.strikeAt(when, func(hk *os.Process) {
		if wait != atOnce {
			o.on(when.Node, wait)
		}
		o.machine("stop", when.Node)
		labCheck(o.T, hk.Kill())
	}, args...)
	o.Logf("the power was cut at %v, after %.0f s", when, time.Since(began).Seconds())
	o.machine("start", when.Node)
	o.on(when.Node, "systemctl start ssh.service systemd-user-sessions.service") // apply would go on without a node that is still booting
}

// whole checks the files that a node uses. hk's plan has already compared those that hk wrote itself.
func (o *operator) whole(m machine) {
	o.Helper()
	damaged := o.on(m.Name, `
		shopt -s nullglob
		find /etc/{hk/etcd,kubernetes,containerd,cni,wireguard}*/ /opt/{hk,cni}*/ /var/lib/hk/applied /var/lib/kubelet/{*.yaml,*.env,pki*/} -type f -empty ! -name '.*'
		find /opt/hk /var/lib/containerd/*.overlayfs/snapshots/*/fs -type f -empty -perm /111 ! -path '*/etc/*' ! -path '*/dev/*'
		dpkg --audit
		xargs dpkg --verify </var/lib/hk/packages | grep -v ' /usr/share/' || true`)
	if damaged != "" {
		o.Fatalf("%s has empty or damaged files:\n%s", m.Name, strings.TrimSpace(damaged))
	}
}
