//go:build lab

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// identity is what no two servers may share.
const identity = "cat /etc/machine-id /etc/ssh/ssh_host_*_key.pub | cut -d' ' -f1,2"

// TestImages builds one in every cloud before the cluster exists, and creates the cluster from it.
func TestImages(t *testing.T) {
	for _, c := range cloudsUnderTest() {
		t.Run(c.name, func(t *testing.T) {
			o := newOperator(t, "pre-"+c.name[:2])
			keys := strings.Replace(c.master, "scaleway: {}", "scaleway: {zones: [fr-par-1]}", 1) // each zone would get an image
			o.clusterFile(`registries: [{host: private.example, username: me, password: {fromEnv: PASSWORD}}]
pools:
  - {name: master, roles: [master], count: 1, %[1]s}
  - {name: worker, roles: [worker], count: 1, %[1]s}`, keys)
			o.env = append(o.env, "PASSWORD="+secretText)
			master, worker := o.node("master", 1), o.node("worker", 1)

			o.step("a build clears what a killed one has left", func(o *operator) {
				o.killAt(os.Kill, "", "connect", "image", "build", "-f", "cluster.yaml")
				o.contains(o.must("image", "list", "-f", "cluster.yaml"), "is billed")
				o.contains(o.must("image", "build", "-f", "cluster.yaml", "--yes"), "which was to become an image", "snapshot: done")
				o.contains(o.must("image", "list", "-f", "cluster.yaml"), "master,worker")
				other := o.colleague()
				other.home, other.env = o.home, append(other.env, "HK_COMPONENTS_ETCD=3.6.17")
				other.contains(other.must("image", "list", "-f", "cluster.yaml"), "none (stale)")
				o.equal("the servers that are left", fmt.Sprint(o.machines()), "[]")
				o.imagesHoldNoIdentity()
			})
			o.step("nodes start from it, and fetch nothing", func(o *operator) {
				out := o.must("create", "-f", "cluster.yaml", "-v")
				if o.contains(out, "from a prepared image"); strings.Contains(out, "fetching") || strings.Contains(out, "pulling") || strings.Contains(out, "Unpacking") {
					o.Errorf("something was fetched:\n%s", out)
				}
				o.settled(1, 1, 1)
				o.podsTalk(master, worker)
				for line := range strings.Lines(o.on(master, identity)) {
					if strings.Contains(o.on(worker, identity), strings.TrimSpace(line)) {
						o.Errorf("both nodes have %s", line)
					}
				}
			})
			if c.name == "hetzner" {
				o.step("a node that the registry refuses gets uploads, and a hook its package lists", func(o *operator) {
					o.gatewayRules("registry", `chain in { type filter hook input priority 0; iifname "br0" tcp dport 4002 reject with tcp reset; }`)
					o.extendFile("nodes: {hooks: [{name: tool, after: packages, script: apt-get install -qy tree}]}")
					o.editFile("roles: [worker], count: 1", "roles: [worker], count: 2")
					o.contains(o.applyFile("-v"), "from a prepared image", "cannot pull registry.k8s.io/coredns")
				})
			}
			if c.name == "scaleway" {
				o.step("the project's keys, which a server fetches at boot, stay out", func(o *operator) {
					o.must("image", "delete", "-f", "cluster.yaml", "--yes")
					code := o.strikeAt(event{Step: "install", Status: "started"}, func(*os.Process) {
						for _, m := range o.machines() {
							if strings.Contains(m.Name, "-image-") {
								o.on(m.Name, "echo 'ssh-ed25519 AAAA colleague' >>/root/.ssh/authorized_keys")
								return
							}
						}
						o.Error("the build has no server")
					}, "image", "build", "-f", "cluster.yaml", "--yes")
					o.equal("the build's exit code", fmt.Sprint(code), "0")
					o.imagesHoldNoIdentity()
				})
			}
			if c.name == "digitalocean" {
				o.step("a file leads to a cloud that the cluster is not in", func(o *operator) {
					o.write("other.yaml", strings.ReplaceAll(o.run("", "cat", "cluster.yaml").stdout, keys, "hetzner: {}"))
					o.must("image", "build", "-f", "other.yaml", "--yes")
					o.contains(o.must("image", "list", "-f", "other.yaml"), "hetzner", "master,worker")
					o.contains(o.must("image", "delete", "-f", "other.yaml", "--yes"), "delete images at hetzner")
					o.contains(o.must("image", "list", o.name), "digitalocean")
					o.settled(1, 1, 1)
				})
			}
			o.step("delete takes it too", func(o *operator) {
				o.contains(o.must("delete", o.name, "--yes"), "prepared image")
				o.equal("what is left", fmt.Sprint(o.held(c.name)), "[]")
				o.equal("the images", strings.Join(strings.Fields(o.must("image", "list", "-f", "cluster.yaml", "-o", "json")), ""), `{"images":[],"warnings":[]}`)
			})
		})
	}
}

func (o *operator) imagesHoldNoIdentity() {
	o.Helper()
	kept := o.run("", "sh", "-c", `cd /var/lib/hk-lab/.snapshots && find . -path '*/upper/*' -type f \( -name 'ssh_host_*' -o -name authorized_keys -o -name hosts.toml -o -name 'user-data*' -o -name machine-id -size +0 \)`)
	labCheck(o.T, kept.err())
	o.equal("keys and identities in the image", kept.stdout, "")
}
