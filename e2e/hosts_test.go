//go:build lab

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hk/hk/provisioner/remote"
)

// makeKey gives the operator a key before any cluster exists, and returns its public half.
func (o *operator) makeKey() string {
	o.Helper()
	keys, err := remote.GenerateKey(o.keyPath())
	labCheck(o.T, err)
	o.write("key.pub", keys.AuthorizedKey()+"\n")
	return keys.AuthorizedKey()
}

// host makes a machine of the user's own, which accepts the key of makeKey.
func (o *operator) host(suffix string, flags ...string) machine {
	o.Helper()
	name := o.name + "-" + suffix
	labMust(o.T, append([]string{"machine", "create", name, "--authorize", filepath.Join(o.home, "key.pub")}, flags...)...)
	for _, m := range o.machines() {
		if m.Name == name {
			return m
		}
	}
	o.Fatalf("%s is not listed", name)
	return machine{}
}

func (o *operator) install(m machine, packages string) {
	o.Helper()
	o.on(m.Name, "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qqy "+packages)
}

// put writes a file on a machine.
func (o *operator) put(name, path, content string) {
	o.Helper()
	labCheck(o.T, o.run(content, "hk-lab", "machine", "exec", name, "--", "install", "-D", "-m", "644", "/dev/stdin", path).err())
}

// gatewayRules adds an nftables table to the lab's gateway until undo is called or the test ends.
func (o *operator) gatewayRules(name, chains string) (undo func()) {
	o.Helper()
	table := "table inet " + o.name + "_" + name
	labCheck(o.T, o.run(fmt.Sprintf("%[1]s\ndelete %[1]s\n%[1]s {\n%[2]s\n}\n", table, chains), "nft", "-f", "-").err())
	undo = func() { o.run("delete "+table, "nft", "-f", "-") }
	o.Cleanup(undo)
	return undo
}

// clusterFile writes cluster.yaml, with the keys after its name.
func (o *operator) clusterFile(format string, args ...any) {
	o.Helper()
	o.write("cluster.yaml", "apiVersion: hk/v1\nkind: Cluster\nname: "+o.name+"\n"+fmt.Sprintf(format, args...))
}

// editFile replaces text in cluster.yaml.
func (o *operator) editFile(old, replacement string) {
	o.Helper()
	text, err := os.ReadFile(filepath.Join(o.home, "cluster.yaml"))
	labCheck(o.T, err)
	o.contains(string(text), old)
	o.write("cluster.yaml", strings.Replace(string(text), old, replacement, 1))
}

// extendFile adds top-level keys to cluster.yaml, and returns how to take them out.
func (o *operator) extendFile(keys string) (undo func()) {
	o.Helper()
	o.editFile("\npools:", "\n"+keys+"\npools:")
	return func() { o.editFile("\n"+keys+"\n", "\n") }
}

func (o *operator) applyFile(flags ...string) string {
	o.Helper()
	out := o.must(append([]string{"apply", "-f", "cluster.yaml", "--yes"}, flags...)...)
	o.must("plan", "-f", "cluster.yaml", "--exit-code")
	return out
}

// footprint lists what a cluster could leave on a host.
func (o *operator) footprint(m machine) []string {
	o.Helper()
	return strings.Split(o.on(m.Name, `
		find /etc /opt /usr/local -not -type d | grep -E 'hk|kube|containerd|cni|runc|etcd|wg0|motd' | xargs -r sha256sum || true
		ls -d /var/lib/{hk*,kubelet/*,containerd/*} /etc/{hk,kubernetes} /opt/* 2>/dev/null || true
		ip -o link | awk '{ print $2 }'
		pgrep -l '^(etcd|kube|containerd|haproxy|wireguard|httpd|pause)' || true
		grep -E 'kubelet|containerd' /proc/mounts || true
		apt-mark showmanual
		sysctl net.ipv4.ip_forward`), "\n")
}

// asBefore checks that a host has the footprint that it had.
func (o *operator) asBefore(m machine, before []string) {
	o.Helper()
	after := o.footprint(m)
	lost := slices.DeleteFunc(slices.Clone(before), func(line string) bool { return slices.Contains(after, line) })
	if gained := slices.DeleteFunc(after, func(line string) bool { return slices.Contains(before, line) }); len(gained)+len(lost) > 0 {
		o.Errorf("%s has gained %q, and lost %q", m.Name, gained, lost)
	}
}
