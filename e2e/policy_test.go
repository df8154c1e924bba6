//go:build lab

package e2e

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

var policyTime = flag.Duration("policy-time", time.Hour, "how long Kubernetes' own NetworkPolicy tests may run")

// pretendToEnforce has an ordinary machine, whose kernel may not queue packets, pass for one that
// enforces NetworkPolicy: the three commands that would tell say yes, and the enforcer's pod only greets and waits.
//
//nolint:misspell // the enforcer spells it so
const pretendToEnforce = `cat >/usr/local/sbin/nft <<'END'
#!/bin/sh
case "$*" in *nft_queue | *nfnetlink_queue) exit 0 ;; "list chain inet kube-network-policies "*) exec echo queue ;; esac
PATH=/usr/sbin:/usr/bin exec "${0##*/}" "$@"
END
chmod +x /usr/local/sbin/nft
ln /usr/local/sbin/nft /usr/local/sbin/grep
ln /usr/local/sbin/nft /usr/local/sbin/modprobe
mount --mkdir -t tmpfs none /run/hk-policy
cp /bin/bash-static /run/hk-policy/bash
printf '%s\n' '#!/hk/run/bash' 'echo Synchronized state; exec -a /bin/netpol /hk/run/bash -c "trap exit TERM; exec 3<> <(:); while :; do read -t 1 -u 3; done"' >/bin/bash-static`

const (
	awaitEnforcer = "until /etc/hk/policy-guard.sh check; do ((SECONDS < 480)); sleep 2; done; "
	noteEnforcer  = "process=/proc/$(pgrep -x netpol); "
	// On busy cores an emulated VM needs about three minutes from its kubelet's start to this.
	awaitRelease = "while test -e /run/hk-policy-guard; do ((SECONDS < 480)); sleep 2; done"
	awaitItsEnd  = `while test -e "$process"; do ((SECONDS < 240)); sleep 2; done`
)

// TestVMPolicy has NetworkPolicy enforced on two workers that are VMs. An emulated master is too
// slow, so without -vm-master it is an ordinary machine, and none of the pods under test runs there.
func TestVMPolicy(t *testing.T) {
	o := newOperator(t, "policy")
	o.env = append(o.env, "HK_NETWORK_POLICY=")
	o.fetchKubernetesTests(agnhost)
	o.makeKey()
	master, worker, other := o.host("master", fmt.Sprint("--vm=", *vmMaster), "--cpus=2"), o.host("worker", "--vm"), o.host("other", "--vm")
	if !*vmMaster {
		o.install(master, "bash-static")
		o.on(master.Name, pretendToEnforce)
	}
	o.hostsFile([]machine{master}, []machine{worker, other})
	o.must("create", "-f", "cluster.yaml")
	o.login()
	o.checkPolicies(worker, other)
}

// checkPolicies runs a server on worker, and its clients there and on other.
func (o *operator) checkPolicies(worker, other machine) {
	o.Cleanup(func() {
		if o.Failed() {
			o.Log(o.on(worker.Name, `uptime -s; journalctl -b -n 60 -u hk-policy-guard
grep -shv 'Packet verdict\|"flag"' /var/log/containers/kube-network-policies-* || true`))
		}
	})
	// Each client tries the server without end, and logs how that went.
	image := os.Getenv("HK_LAB_IMAGE")
	// CoreDNS listens on 8080 too, and after a boot it may have the address that a client's node still has for the server.
	o.create(strings.ReplaceAll(podAndService("server", worker.Name, image), " 8080", " 8088"))
	o.create(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: friends},
  spec: {podSelector: {matchLabels: {app: server}}, ingress: [{from: [{podSelector: {matchLabels: {app: friend}}}]}]}}`)
	service := o.kubectl("get", "service", "server", "-o", "jsonpath={.spec.clusterIP}")
	strangers := map[string]string{"near": worker.Name, "far": other.Name}
	client := func(name, node string) {
		o.create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: %[1]s}}, spec: {nodeName: %s, terminationGracePeriodSeconds: 1,
  containers: [{name: client, image: %q, command: [sh, -c, "while :; do if nc -w 1 %s 80 </dev/null >/dev/null 2>&1; then echo reached; sleep 2; else echo denied; sleep 1; fi; done"]}]}}`, name, node, image, service))
	}
	latest := func(o *operator, pod, want string) {
		o.Helper()
		o.eventually(pod+" to be "+want, func() error { return same(o.tryKubectl("", "logs", "--tail=2", pod).stdout, want+"\n"+want+"\n") })
	}
	neverReached := func(o *operator) {
		o.Helper()
		latest(o, "friend", "reached")
		for name := range strangers {
			latest(o, name, "denied")
			log := o.kubectl("logs", "--timestamps", name)
			if o.Logf("%s has been denied %d times", name, strings.Count(log, "denied")); strings.Contains(log, "reached") {
				o.Fatalf("%s got through:\n%s", name, strings.Join(regexp.MustCompile(".* reached").FindAllString(log, -1), "\n"))
			}
		}
	}
	client("friend", other.Name)
	latest(o, "friend", "reached")
	for name, node := range strangers {
		client(name, node)
	}

	o.step("a denied pod stays denied while the enforcer restarts", func(o *operator) {
		neverReached(o)
		o.kubectl("-n", "kube-system", "delete", "pods", "-l", "app=kube-network-policies")
		o.kubectl("-n", "kube-system", "rollout", "status", "daemonset", "kube-network-policies", "--timeout=5m")
		o.awaitHealthy()
		// The guard must not take a pod's older process of the same name for the enforcer.
		o.on(worker.Name, "systemd-run -u namesake -p Type=exec -p PrivateNetwork=yes bash -c 'exec -a /bin/netpol sleep infinity'")
		o.on(worker.Name, "pkill -KILL -x netpol; until test -e /run/hk-policy-guard; do ((SECONDS < 30)); sleep 0.2; done")
		o.awaitHealthy()
		o.on(worker.Name, "systemctl is-active namesake; test ! -e /run/hk-policy-guard; systemctl stop namesake")
		neverReached(o)
	})
	o.step("and while its node boots", func(o *operator) {
		o.kubectl("delete", "pod", "near")
		delete(strangers, "near")
		o.machine("stop", worker.Name)
		latest(o, "friend", "denied")
		o.machine("start", worker.Name)
		o.contains(o.on(worker.Name, "until systemctl -q is-active kubelet; do sleep 1; done; nft list tables"), "hk-policy")
		o.on(worker.Name, awaitRelease)
		o.awaitHealthy()
		neverReached(o)
	})
	o.step("and while the enforcer cannot get the pods' addresses from containerd", func(o *operator) {
		const dropIn = "/etc/systemd/system/containerd.service.d/late.conf"
		o.put(worker.Name, dropIn, "[Service]\nExecStartPost=/bin/sh -c 'cd /run/nri && mv nri.sock hidden'\n")
		o.on(worker.Name, "sync")
		o.machine("stop", worker.Name)
		latest(o, "friend", "denied")
		o.machine("start", worker.Name)
		o.contains(o.on(worker.Name, awaitEnforcer+"sleep 15; nft list tables"), "hk-policy")
		o.on(worker.Name, noteEnforcer+awaitItsEnd)
		o.on(worker.Name, "rm "+dropIn+"; systemctl daemon-reload; "+awaitEnforcer+"mv /run/nri/hidden /run/nri/nri.sock")
		o.on(worker.Name, awaitRelease)
		o.awaitHealthy()
		neverReached(o)
	})
	o.step("an enforcer that has stopped calling containerd is restarted", func(o *operator) {
		o.on(worker.Name, noteEnforcer+`systemctl stop containerd; sleep 75; test -e "$process"; test ! -e /run/hk-policy-guard; systemctl start containerd; `+awaitItsEnd)
		o.awaitHealthy()
		neverReached(o)
	})
	o.step("its rules come back after the ruleset is flushed", func(o *operator) {
		const (
			awaitRules = "until [[ $(nft list chain inet kube-network-policies postrouting) == *queue* ]]; do ((SECONDS < 360)); sleep 3; done"
			awaitHold  = "until [[ $(nft list table inet hk-policy) == *drop* ]]; do ((SECONDS < 90)); sleep 1; done; "
		)
		o.on(worker.Name, "nft delete table inet kube-network-policies; "+awaitRules)
		latest(o, "friend", "reached")
		// The kubelet now takes long to restart the enforcer, so the guard's own table can be flushed too.
		o.on(worker.Name, "nft flush table inet kube-network-policies; "+awaitHold+"nft flush table inet hk-policy; "+awaitHold+awaitRules)
		latest(o, "friend", "reached")
		latest(o, "far", "denied")
		o.kubectl("delete", "pod", "far", "friend")
	})
	o.step("Kubernetes' own NetworkPolicy tests pass", func(o *operator) {
		passed, failed := o.runKubernetesTests("--label-filter=Feature: consistsOf NetworkPolicy", "--randomize-all", "--seed=1", fmt.Sprint("--timeout=", *policyTime)) //nolint:misspell // Ginkgo spells it so
		if o.Logf("%d passed", passed); len(failed) > 0 || passed == 0 {
			o.Fatalf("these failed:\n%s", strings.Join(failed, "\n"))
		}
	})
	o.step("turned off, it leaves no rule, and it can be added to a cluster that runs", func(o *operator) {
		client("far", other.Name)
		// While the VMs remove the tests' pods they may not answer in time, and hk would leave them out.
		latest(o, "far", "denied")
		o.awaitHealthy()
		o.must("addon", "uninstall", "kube-network-policies", "--yes")
		latest(o, "far", "reached")
		o.equal("what is left", o.on(worker.Name, "nft list tables | grep polic || true; systemctl list-units -q --all 'hk-policy*'"), "")
		// Without a reload, systemd does not load the new file of a unit that it remembers as failed.
		o.on(worker.Name, `cd /etc/systemd/system; printf '[Service]\nType=oneshot\nExecStart=false\n' >hk-policy-guard.service
systemctl start hk-policy-guard || true; rm hk-policy-guard.service; systemctl daemon-reload; systemctl is-failed hk-policy-guard`)
		o.must("addon", "install", "kube-network-policies")
		latest(o, "far", "denied")
		o.awaitHealthy()
		o.must("plan", "--exit-code")
	})
}
