//go:build lab

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// TestMesh closes a cluster of cloud servers and an own host, and works on it as a user who is not root.
func TestMesh(t *testing.T) {
	ada := newOperator(t, "mesh")
	bob := &operator{T: t, name: ada.name, home: t.TempDir()}
	adaEntry, bobEntry := fmt.Sprintf("{name: ada, sshKeys: [%q]}", ada.makeKey()), fmt.Sprintf("{name: bob, sshKeys: [%q]}", bob.makeKey())
	own, laptop, gateway := ada.host("own"), ada.host("laptop"), os.Getenv("HK_LAB_GATEWAY")
	before := ada.footprint(own)
	ada.dropRoot()
	ada.clusterFile(`kubernetes: {version: 1.33.4}
access: {}
operators: [%s, %s]
pools:
  - {name: master, roles: [master], count: 1, hetzner: {}}
  - {name: own, roles: [worker], hosts: [{name: %s, address: %s}]}`, adaEntry, bobEntry, own.Name, own.Address)
	ada.must("create", "-f", "cluster.yaml")
	master, worker := ada.node("master", 1), ada.node("worker", 1)
	ada.podsTalk(own.Name)
	s, _ := ada.status()
	masterAddress := s.node(master).Address

	ada.step("lists of ranges", func(o *operator) {
		o.editFile("access: {}", "access: {ssh: [192.0.2.0/24]}")
		o.contains(o.exits(2, "apply", "-f", "cluster.yaml"), "shut you out", gateway)
		o.editFile("[192.0.2.0/24]", fmt.Sprintf("[192.0.2.0/24, %s], api: [%s]", gateway, laptop.Address))
		o.contains(o.applyFile(), "access.api does not have your address")
		reaches := func(address string, port int) string {
			return o.on(laptop.Name, fmt.Sprintf("timeout 2 bash -c ': </dev/tcp/%s/%d' && echo yes || echo no", address, port))
		}
		o.equal("SSH, SSH and the API from elsewhere", reaches(masterAddress, 22)+reaches(own.Address, 22)+reaches(masterAddress, 6443), "nonoyes")
		o.equal("the same from here", fmt.Sprint(labAnswers(masterAddress, 22), labAnswers(own.Address, 22), labAnswers(masterAddress, 6443)), "true true false")
		o.editFile(fmt.Sprintf("ssh: [192.0.2.0/24, %s], api: [%s]", gateway, laptop.Address), "mode: mesh")
	})

	ada.step("nothing closes until the mesh is proven", func(o *operator) {
		undo := o.gatewayRules("udp", fmt.Sprintf("chain in { type filter hook input priority 0; ip saddr { %s, %s } udp sport 51820 drop; }", masterAddress, own.Address))
		o.contains(o.exits(1, "apply", "-f", "cluster.yaml"), master+": access: SSH stays open", own.Name+": access: SSH stays open")
		o.equal("SSH", fmt.Sprint(labAnswers(masterAddress, 22), labAnswers(own.Address, 22)), "true true")
		undo()

		// This host's own rules let the mesh in only while hk's table has SSH open.
		o.on(own.Name, `mv /usr/sbin/nft /usr/sbin/nft.real; cat >/usr/sbin/nft <<'END'
#!/bin/sh
if [ "$2" = - ]; then sed 's/iifname { "lo", "wg0" } accept/ct state new tcp dport 22 drop; &/' | nft.real "$@"; else exec nft.real "$@"; fi
END
chmod +x /usr/sbin/nft`)
		o.contains(o.exits(1, "apply"), own.Name+": access: hk does not get in under the new rules")
		o.eventually("the host to open again by itself", func() error { return same(fmt.Sprint(labAnswers(own.Address, 22)), "true") })
		o.on(own.Name, "mv /usr/sbin/nft.real /usr/sbin/nft")
		o.applyFile()
	})

	ada.step("all works with no TCP port open", func(o *operator) {
		tunnel := o.tunnel()
		o.must("add-worker")
		o.closed(master, worker, own.Name)
		var running sync.WaitGroup
		for range 4 {
			running.Go(func() {
				if r := o.hk("cluster", "ssh", o.name, own.Name, "--", `sleep 3; echo "$(id -un) $SSH_CLIENT"`); !strings.HasPrefix(r.stdout, "root 10.240.255.") {
					o.Errorf("one of several at once: %+v", r)
				}
			})
		}
		o.kubectl("get", "nodes")
		running.Wait()
		o.must("upgrade", "--kubernetes-version", "1.34.3", "--yes")
		o.equal("the kubelet", o.settled(1, 1, 2).node(worker).Kubelet, "v1.34.3")
		for _, node := range []string{worker, master} {
			o.servePod("at-"+node, node, os.Getenv("HK_LAB_IMAGE"))
		}
		o.fetches("at-"+worker, "at-"+master)
		o.equal("the tunnel's exit code", fmt.Sprint(tunnel.stop(syscall.SIGINT)), "0")
	})

	ada.step("a second operator gets in, and a VPN", func(ada *operator) {
		bob := bob.in(ada.T)
		bob.contains(bob.exits(2, "status", bob.name), "hk cluster connect", "--open-ssh")
		bob.must("plan", bob.name, "--exit-code", "--open-ssh")
		bob.must("connect", bob.name)
		bob.closed(master, worker, own.Name)
		bob.must("plan", "--exit-code")

		tunnel := ada.tunnel()
		targets := ada.kubectl("get", "pod", "at-"+worker, "-o", "jsonpath={.status.podIP}:8080 ") + " " + ada.kubectl("get", "service", "at-"+worker, "-o", "jsonpath={.spec.clusterIP}")
		tunnel.stop(syscall.SIGINT)
		s, _ := ada.status()
		reach := fmt.Sprintf("for to in %s; do curl -fsS -m 10 http://$to/; done; ping -qc 1 -w 5 %s >/dev/null", targets, s.node(own.Name).MeshAddress)
		ada.install(laptop, "wireguard-tools wireguard-go iputils-ping")
		bob.put(laptop.Name, "/etc/wireguard/hk0.conf", bob.hk("cluster", "vpn", "config").stdout)
		bob.equal("a pod and a Service, by wg-quick", bob.on(laptop.Name, "wg-quick up hk0 &>/dev/null; "+reach), secretText+"\n"+secretText)

		// bob's files move to the laptop, where hk sets the interface up itself.
		labCheck(bob.T, bob.run("", "sh", "-c", `tar -c .config -C "$(dirname "$(command -v hk)")" hk | hk-lab machine exec "$0" -- tar -xC /root`, laptop.Name).err())
		const vpn = "HOME=/root /root/hk cluster vpn "
		bob.contains(bob.on(laptop.Name, vpn+"up 2>&1 || true"), "overlaps")
		bob.contains(bob.on(laptop.Name, "wg-quick down hk0; "+"chown nobody /root/.config/hk; "+vpn+"up; "+vpn+"up; "+reach), "hk-mesh is up", secretText+"\n"+secretText)
		bob.equal("root's files in a user's folder", bob.on(laptop.Name, "find /root/.config/hk -user root"), "")
		ada.contains(ada.exits(2, "vpn", "up"), "needs root")

		ada.clusterFile(`kubernetes: {version: 1.34.3}
access: {mode: mesh}
operators: [%s]
pools:
  - {name: master, roles: [master], count: 1, hetzner: {}}
  - {name: worker, roles: [worker], count: 1, hetzner: {}}
  - {name: own, roles: [worker], hosts: [{name: %s, address: %s}]}`, adaEntry, own.Name, own.Address)
		ada.applyFile()
		ada.on(laptop.Name, "! ping -qc 1 -w 3 "+s.node(master).MeshAddress)
		ada.contains(ada.on(laptop.Name, vpn+"down; test ! -e /sys/class/net/hk-mesh"), "is down")
		bob.contains(bob.exits(1, "ssh", bob.name, master, "--", "true"), "over the mesh")
		bob.contains(bob.exits(1, "connect", bob.name), "login refused")
		ada.closed(master, worker, own.Name)
	})

	ada.step("a host that leaves is cleaned, and the rest opens again", func(o *operator) {
		o.must("remove-node", o.name, own.Name, "--yes")
		o.asBefore(own, before)
		o.write("cluster.yaml", o.hk("cluster", "export").stdout)
		o.editFile("mode: mesh", "mode: public")
		o.applyFile()
		o.login()
		o.kubectl("get", "nodes")
		o.equal("SSH", fmt.Sprint(labAnswers(masterAddress, 22)), "true")
	})
}

// dropRoot has hk and kubectl run as nobody, from copies that such a user can reach.
func (o *operator) dropRoot() {
	const nobody = 65534
	for _, program := range []string{"hk", "kubectl"} {
		labCheck(o.T, o.run("", "sh", "-c", `install -D "$(command -v "$0")" "bin/$0"`, program).err())
	}
	o.become = func(cmd *exec.Cmd) {
		if cmd.Args[0] != "hk" && cmd.Args[0] != "kubectl" {
			return
		}
		_ = filepath.WalkDir(o.home, func(path string, _ fs.DirEntry, _ error) error { _ = os.Lchown(path, nobody, nobody); return nil })
		cmd.Path = filepath.Join(o.home, "bin", cmd.Args[0])
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}

// closed checks that none of the nodes' TCP ports answers from outside.
func (o *operator) closed(nodes ...string) {
	o.Helper()
	var probes sync.WaitGroup
	for _, m := range o.machines() {
		if !slices.Contains(nodes, m.Name) {
			continue
		}
		ports := o.on(m.Name, `ss -Hltn | awk '{ sub(".*:", "", $4); print $4 }' | sort -u`)
		o.contains(ports, "22")
		for text := range strings.FieldsSeq(ports) {
			port, _ := strconv.Atoi(text)
			for _, address := range []string{m.Address, m.IPv6} {
				probes.Go(func() {
					if labAnswers(address, port) {
						o.Errorf("%s answers at %s, port %d", m.Name, address, port)
					}
				})
			}
		}
	}
	probes.Wait()
}
