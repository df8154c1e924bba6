//go:build lab

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
)

// TestFirstRun builds a cluster on hosts that are set up as Hetzner's and Ubuntu's are, and unlike the lab's.
func TestFirstRun(t *testing.T) {
	o := newOperator(t, "first")
	gateway := os.Getenv("HK_LAB_GATEWAY")
	o.makeKey()
	master, worker := o.host("master"), o.host("worker")
	o.install(master, "rust-coreutils")
	// Debian's own packages need GNU's mv, which Ubuntu keeps too.
	o.on(master.Name, `find /usr/lib/cargo/bin/coreutils/* ! -name mv -exec ln -sf -t /usr/bin {} +`)
	o.contains(o.on(master.Name, "readlink -f /usr/bin/sync"), "coreutils")
	o.install(worker, "needrestart")
	o.on(worker.Name, "printf 'nameserver %s\\n' "+gateway+" 2001:db8::1 2001:db8::2 >/etc/resolv.conf")

	// Between two bytes of this download, the host has nothing to send.
	slow := o.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(time.Second) {
			_, _ = w.Write([]byte("."))
			_ = http.NewResponseController(w).Flush()
		}
	}))
	defer slow.CloseClientConnections()
	o.on(worker.Name, fmt.Sprintf(`systemd-run -q --unit download python3 -c 'import urllib.request; r = urllib.request.urlopen("%s", timeout=10)
while r.read(1): pass'`, slow.URL))

	upstream, err := url.Parse(os.Getenv("HK_MIRRORS_IMAGES"))
	labCheck(t, err)
	o.env = []string{"HK_MIRRORS_IMAGES=" + o.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("ns") == "registry.k8s.io" && !strings.HasPrefix(r.RemoteAddr, gateway+":") {
			http.Error(w, "not from your address", http.StatusForbidden)
			return
		}
		httputil.NewSingleHostReverseProxy(upstream).ServeHTTP(w, r)
	})).URL}
	o.clusterFile("ssh: {privateKey: %s}\npools:\n  - {name: control, roles: [master], hosts: [{name: %s, address: %s}]}\n  - {name: rack, roles: [worker], hosts: [{name: %s, address: %s}]}\n",
		o.keyPath(), master.Name, master.Address, worker.Name, worker.Address)

	o.step("images come through hk when the registry refuses the nodes", func(o *operator) {
		o.must("create", "-f", "cluster.yaml")
		o.contains(o.run("", "grep", "-rh", "so hk uploads it", o.hkHome()).stdout, "/kube-apiserver:", "/pause:", "/coredns:")
		o.settled(1, 1, 1)
		o.podsTalk(master.Name, worker.Name)
	})
	o.step("the firewall has not stalled a download", func(o *operator) {
		o.on(worker.Name, "nft list table inet hk; systemctl is-active download")
	})
	o.step("pods get no nameserver that they cannot reach", func(o *operator) {
		o.create(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: {nodeName: %s, dnsPolicy: Default, %s}}", worker.Name, podSpec(os.Getenv("HK_LAB_IMAGE"))))
		o.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/plain")
		o.equal("its resolvers", o.kubectl("exec", "plain", "--", "grep", "nameserver", "/etc/resolv.conf"), "nameserver "+gateway)
	})
	o.step("needrestart restarts none of the cluster's services", func(o *operator) {
		const sshd = "systemctl show -p MainPID ssh"
		before, control := o.processes(), o.on(worker.Name, sshd)
		o.on(worker.Name, "NEEDRESTART_SUSPEND=1 DEBIAN_FRONTEND=noninteractive apt-get install -qqy --reinstall libssl3t64; needrestart -r a")
		if o.on(worker.Name, sshd) == control {
			o.Fatal("needrestart did not even restart sshd")
		}
		o.equal("processes", o.processes(), before)
	})
	o.step("a backup is made and restored with Rust's coreutils", func(o *operator) {
		o.kubectl("create", "secret", "generic", "plans", "--from-literal", "text="+secretText)
		backup := o.backUp()
		o.kubectl("create", "configmap", "too-late")
		o.must("backup", "restore", o.name, "--yes", "--from", backup)
		o.settled(1, 1, 1)
		o.restored()
	})
	o.step("a server keeps the time daemon that a hook installs", func(o *operator) {
		const install = "apt-get update -qq && SYSTEMD_OFFLINE=1 apt-get install -qqy --no-install-recommends chrony && systemctl disable chrony"
		o.editFile("pools:\n", fmt.Sprintf("pools:\n  - {name: timed, roles: [worker], count: 1, hetzner: {}, hooks: [{name: chrony, before: packages, script: %q}]}\n", install))
		o.applyFile()
		o.settled(1, 1, 2)
		o.on(o.node("timed", 1), "test -x /usr/sbin/chronyd")
	})
}
