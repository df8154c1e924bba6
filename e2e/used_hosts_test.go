//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// TestUsedHosts adds a host on which its owner has left much, and then breaks its pods' traffic in ways that Kubernetes does not notice.
func TestUsedHosts(t *testing.T) {
	o := newOperator(t, "used")
	o.makeKey()
	master, worker := o.host("master"), o.host("worker")
	o.clusterFile("ssh: {privateKey: %s}\npools:\n  - {name: control, roles: [master], hosts: [{name: %s, address: %s}]}\n  - {name: rack, roles: [worker], hosts: [{name: %s, address: %s}]}\n",
		o.keyPath(), master.Name, master.Address, worker.Name, worker.Address)
	create := []string{"create", "-f", "cluster.yaml"}
	twin := func(m machine) (undo func()) {
		pool := fmt.Sprintf("\npools:\n  - {name: more, roles: [worker], hosts: [{name: zwin, address: %q}]}\n", m.IPv6)
		o.editFile("\npools:\n", pool)
		return func() { o.editFile(pool, "\npools:\n") }
	}

	o.step("preflight names what the owner has left", func(o *operator) {
		const dropIn = "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"
		left := []string{"/etc/cni/net.d/10-calico.conflist", "/etc/wireguard/wg0.key", dropIn, "/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db"}
		for _, path := range left {
			o.put(worker.Name, path, "[Service]\nExecStart=\n")
		}
		before, undo := o.footprint(worker), twin(master)
		if o.try(worker.Name, "test -d /sys/module/nft_queue || modprobe -qn nft_queue").code != 0 {
			o.contains(o.exits(2, append(create, "--network-policy=on")...), worker.Name+": its kernel cannot queue packets")
		}
		o.contains(o.exits(2, create...), left[0], left[1], dropIn, "data in /var/lib/containerd", "zwin: it is the same machine as "+master.Name)
		o.asBefore(worker, before)
		o.on(worker.Name, "rm "+strings.Join(left, " "))
		o.on(master.Name, "mkdir -p /var/lib/containerd/lost+found")
		undo()
	})

	o.step("it warns of a filter and a sysctl file, which need not do harm", func(o *operator) {
		o.install(worker, "nftables")
		o.put(worker.Name, "/etc/sysctl.d/99-sysctl.conf", "net.ipv4.ip_forward = 0\n")
		o.on(worker.Name, `nft -f - <<<'table inet own { chain forward { type filter hook forward priority 0; policy drop; ip saddr 10.0.0.0/8 accept; }; }'`)
		o.contains(o.must(create...), worker.Name+": it has a packet filter of its own", "turns forwarding off")
		o.settled(1, 1, 1)
		o.podsTalk(master.Name, worker.Name)
	})

	o.step("a node's second address is no new host", func(o *operator) {
		defer twin(worker)()
		o.contains(o.exits(2, "apply", "-f", "cluster.yaml"), "zwin: it is the same machine as "+worker.Name)
	})

	o.step("doctor asks as a pod", func(o *operator) {
		o.must("doctor")
		o.on(worker.Name, "nft flush chain inet own forward")
		o.contains(o.exits(3, "doctor"), "dns, "+worker.Name, "a packet filter of the host's own")
	})

	o.step("a path that comes back during the test is not blamed on the host", func(o *operator) {
		const wrapper = "/usr/local/sbin/unshare"
		o.put(worker.Name, wrapper, "#!/bin/sh\n/usr/bin/unshare \"$@\"; code=$?; nft delete table inet own 2>/dev/null; exit $code\n")
		o.on(worker.Name, "chmod +x "+wrapper)
		o.must("status")
		o.on(worker.Name, "rm "+wrapper+"; ! nft list table inet own")
	})

	o.step("status and doctor see what plan sees", func(o *operator) {
		for script, fault := range map[string]string{
			"sysctl -qp /etc/sysctl.d/99-sysctl.conf": "net.ipv4.ip_forward",
			"nft flush chain inet hk inbound":         "nftables table hk",
		} {
			o.on(worker.Name, script)
			o.contains(o.exits(3, "doctor"), "network, "+worker.Name, fault)
			o.contains(o.exits(3, "status"), fault)
			o.contains(o.exits(3, "plan", "--exit-code"), fault)
			o.must("apply")
			o.settled(1, 1, 1)
		}
	})

	o.step("a flushed ruleset comes back without hk", func(o *operator) {
		o.on(worker.Name, "nft -f /etc/nftables.conf")
		o.eventually("hk's table and kube-proxy's rules", func() error { return o.hk("cluster", "doctor").err() })
		o.fetches("on-"+worker.Name, "on-"+master.Name)
	})

	o.step("advice is no finding", func(o *operator) {
		o.kubectl("create", "service", "loadbalancer", "front", "--tcp", "80")
		o.create("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
		o.put(worker.Name, "/etc/cni/net.d/05-cilium.conflist", "{}")
		o.contains(o.must("doctor"), "findings: 0", "05-cilium.conflist", "turns forwarding off", "default/data", "default/front")
		var report struct{ Advice []struct{ Check string } }
		labCheck(o.T, json.Unmarshal([]byte(o.hk("cluster", "doctor", "-o", "json").stdout), &report))
		o.equal("the advice", fmt.Sprint(report.Advice), "[{masters} {backups} {access} {access} {network} {network} {storage} {services}]")
	})
}
