//go:build lab

package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

// TestOwnHosts builds a cluster without a cloud, phase by phase. Its hosts get
// out only through a proxy, and find only what hk cluster assets has copied.
func TestOwnHosts(t *testing.T) {
	o := newOperator(t, "own")
	o.env = []string{"HCLOUD_TOKEN=", "PROXY_PASSWORD=pass-w0rd"}
	o.makeKey()
	proxy, master, six, nat := o.host("proxy"), o.host("master"), o.host("six"), o.host("nat")
	o.install(proxy, "tinyproxy")
	o.put(proxy.Name, "/etc/tinyproxy/tinyproxy.conf", "Port 3128\nUser tinyproxy\nGroup tinyproxy\nBasicAuth nodes pass-w0rd\nLogFile \"/var/log/tinyproxy/tinyproxy.log\"\nLogLevel Connect\n")
	o.on(proxy.Name, "systemctl restart tinyproxy")
	o.on(six.Name, "ip link set eth0 mtu 1400")
	// Only the master has systemd-resolved's stub, and another host has more nameservers than a pod can.
	o.put(master.Name, "/etc/systemd/resolved.conf.d/dns.conf", "[Resolve]\nDNS="+os.Getenv("HK_LAB_GATEWAY")+"\n")
	o.install(master, "systemd-resolved")
	o.contains(o.on(master.Name, "systemctl restart systemd-resolved; cat /etc/resolv.conf"), "127.0.0.53")
	o.on(six.Name, "printf 'nameserver 198.18.255.%s\\n' 1 2 3 >>/etc/resolv.conf")
	o.on(nat.Name, "echo Port 2222 >/etc/ssh/sshd_config.d/port.conf; systemctl restart ssh")
	o.write(".ssh/config", fmt.Sprintf("Host desk\n  HostName %s\n  Port 2222\n", nat.Address))
	o.gatewayRules("network", fmt.Sprintf(`
		chain in { type filter hook input priority 0; ip saddr { %[1]s, %[2]s, %[3]s } meta l4proto tcp ct state new reject; }
		chain through { type filter hook forward priority 0; ip daddr %[3]s ct state new drop; ip6 daddr %[4]s ct state new drop; }
		chain nat { type nat hook postrouting priority 100; ip saddr %[3]s masquerade random; }`,
		master.Address, six.Address, nat.Address, nat.IPv6))
	before := o.footprint(nat)

	folder := filepath.Join(o.home, "mirror")
	files, images := o.serve(http.FileServer(http.Dir(folder))), o.serve(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	o.clusterFile(`ssh: {privateKey: %s}
proxy: {url: "http://%s:3128", username: nodes, password: {fromEnv: PROXY_PASSWORD}}
mirrors: {files: %q, images: %q}
registries: [{host: docker.io, mirrors: [%q]}]
pools:
  - {name: control, roles: [master], hosts: [{name: %s, address: %[6]s.lab}]}
  - name: rack
    roles: [worker]
    hosts:
      - {name: %s, address: %q}
      - {name: %s, address: desk, behindNAT: true}
`, o.keyPath(), proxy.Address, files.URL, images.URL, os.Getenv("HK_MIRRORS_IMAGES"), master.Name, six.Name, six.IPv6, nat.Name)

	o.step("assets", func(o *operator) {
		o.contains(o.must("assets", "-f", "cluster.yaml", "--copy-files", folder, "--copy-images", images.URL), "haproxy", "/kubeadm", "kube-apiserver:v")
	})
	o.step("preflight names every problem and changes nothing", func(o *operator) {
		o.on(master.Name, "ip route add 10.244.7.0/24 dev eth0; mkdir /etc/kubernetes; touch /etc/kubernetes/kubelet.conf")
		o.machine("cut", six.Name)
		o.contains(o.exits(2, "create", "-f", "cluster.yaml"), master.Name+": its route to 10.244.7.0/24", master.Name+": it is a Kubernetes node", six.Name+": ")
		o.on(master.Name, "test ! -e /var/lib/hk; ip route del 10.244.7.0/24; rm -r /etc/kubernetes")
		o.machine("mend", six.Name)
		o.contains(o.exits(2, "create", "-f", "cluster.yaml", "--phase", "workers"), "needs the provision phase")
	})
	o.step("phase by phase", func(o *operator) {
		// It lets go only once hk has met the lock, so hk must wait and not kill it.
		o.on(master.Name, `systemd-run -q --unit holder python3 -c '
import fcntl, glob, time
lock = open("/var/lib/dpkg/lock-frontend", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
while not any("Could not get lock" in open(log).read() for log in glob.glob("/run/tmp.*")): time.sleep(0.5)
time.sleep(1)
open("/run/survived", "w")'`)
		o.contains(o.must("create", "-f", "cluster.yaml", "--phase", "provision"), "waiting for the apt lock", "python3")
		o.on(master.Name, "test -e /run/survived; test ! -e /sys/class/net/wg0")
		o.contains(o.exits(2, "apply", "--phase", "masters"), "needs the network phase")
		for _, phase := range []string{"network", "etcd", "balancer", "masters", "workers", "addons"} {
			o.must("apply", "--phase", phase)
		}
		o.settled(1, 1, 2)
		o.equal("the mesh's MTU", o.on(master.Name, "cat /sys/class/net/wg0/mtu"), "1320")
		o.podsTalk(master.Name, six.Name, nat.Name)
		o.contains(o.kubectl("logs", "on-"+nat.Name), "serving")
		o.equal("keepalives from behind the NAT", o.on(nat.Name, "wg show wg0 persistent-keepalive | cut -f2 | xargs"), "25 25")
		o.contains(o.on(proxy.Name, "cat /var/log/tinyproxy/tinyproxy.log"), ".deb", "/kubelet", "/manifests/")
		if r := o.run("", "grep", "-rl", "pass-w0rd", o.hkHome()); r.stdout != "" {
			o.Fatalf("the proxy's password is in %s", r.stdout)
		}
	})
	o.step("an empty home folder finds it by the file", func(o *operator) {
		other := o.colleague()
		other.write(".ssh/config", fmt.Sprintf("Host desk\n  HostName %s\n  Port 2222\n", nat.Address))
		other.must("plan", "-f", o.home+"/cluster.yaml", "--exit-code")
	})
	o.step("a bad API flag is taken back", func(o *operator) {
		undo := o.extendFile("kubernetes: {apiServer: {flags: {no-such-flag: x}}}")
		o.contains(o.exits(1, "apply", "-f", "cluster.yaml", "--yes"), "no-such-flag", "old ones again")
		o.kubectl("get", "nodes")
		undo()
		o.applyFile()
	})
	o.step("a host that leaves the file is cleaned", func(o *operator) {
		o.editFile(fmt.Sprintf("      - {name: %s, address: desk, behindNAT: true}\n", nat.Name), "")
		o.kubectl("delete", "pod", "on-"+nat.Name, "--wait=false")
		o.applyFile("--allow-destroy")
		o.settled(1, 1, 1)
		o.asBefore(nat, before)
	})
}
