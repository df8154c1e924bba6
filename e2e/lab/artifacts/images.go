//go:build linux

package artifacts

import (
	"context"
	"slices"
	"strings"

	"github.com/hk/hk/e2e/lab/cache"
	"github.com/hk/hk/e2e/lab/command"
)

func (c *Catalog) addKubernetesImages(k kubernetes) {
	binaries, debian := kubernetesProgram(k.version), userland()
	coreDNS, pause := program{name: "coredns"}.recipe(), program{name: "pause"}.recipe()
	add := func(reference string, i image) {
		c.Images[reference] = i.recipe()
		if k.version == KubernetesVersion {
			c.Essential = append(c.Essential, c.Images[reference])
		}
	}

	// conda-forge's binaries ask for the dynamic loader, though for no library.
	loader := c.loaderEntries()
	for name, support := range map[string][]entry{
		"kube-apiserver":          loader,
		"kube-controller-manager": loader,
		"kube-scheduler":          loader,
		"kube-proxy":              c.netfilterEntries(),
	} {
		add(name+":v"+k.version, image{
			name:    name + "-" + k.version,
			needs:   []cache.Recipe{binaries, debian},
			entries: append(slices.Clone(support), entry{name: "usr/local/bin/" + name, from: c.store.Dir(binaries) + "/" + name}),
			cmd:     []string{name},
		})
	}
	add("pause:"+k.pause, image{
		name:       "pause",
		needs:      []cache.Recipe{pause},
		entries:    []entry{{name: "pause", from: c.store.Dir(pause) + "/pause"}},
		entrypoint: []string{"/pause"},
		user:       "65535:65535",
	})
	// This one runs as root: upstream's binds port 53 by a file capability.
	add("coredns/coredns:"+k.coreDNS, image{
		name:       "coredns",
		needs:      []cache.Recipe{coreDNS},
		entries:    []entry{{name: "coredns", from: c.store.Dir(coreDNS) + "/coredns"}},
		entrypoint: []string{"/coredns"},
	})
	// hk runs etcd outside Kubernetes, so this is seldom asked for.
	c.Images["etcd:"+k.etcd] = image{
		name:    "etcd",
		needs:   []cache.Recipe{etcdProgram()},
		entries: c.etcdEntries(etcdProgram(), "usr/local/bin"),
		cmd:     []string{"etcd"},
	}.recipe()
}

func (c *Catalog) loaderEntries() []entry {
	root := c.store.Dir(userland())
	if arch == "arm64" {
		return []entry{{name: "lib/ld-linux-aarch64.so.1", from: root + "/usr/lib/aarch64-linux-gnu/ld-linux-aarch64.so.1"}}
	}
	return []entry{{name: "lib64/ld-linux-x86-64.so.2", from: root + "/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"}}
}

// netfilterEntries is iptables, nft and conntrack with their libraries.
func (c *Catalog) netfilterEntries() []entry {
	root := c.store.Dir(userland())
	entries := []entry{
		{name: "usr/lib", from: root + "/usr/lib"},
		{name: "usr/sbin", from: root + "/usr/sbin"},
		{name: "etc/protocols", from: root + "/etc/protocols"},
		{name: "lib", link: "usr/lib"},
		{name: "sbin", link: "usr/sbin"},
		{name: "run/"},
		{name: "var/run", link: "../run"},
	}
	if arch == "amd64" {
		entries = append(entries, c.loaderEntries()...)
	}
	// Debian's install scripts would make these links, and were not run.
	for _, family := range []string{"iptables", "ip6tables"} {
		for _, verb := range []string{"", "-save", "-restore"} {
			entries = append(entries, entry{name: "usr/sbin/" + family + verb, link: "xtables-nft-multi"})
		}
	}
	return entries
}

func (c *Catalog) addTestImage() {
	busybox := c.store.Dir(userland()) + "/usr/bin/busybox"
	recipe := image{
		name:  "busybox",
		needs: []cache.Recipe{userland()},
		entries: []entry{
			{name: "bin/busybox", from: busybox},
			{name: "etc/passwd", text: "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n"},
			{name: "etc/group", text: "root:x:0:\nnogroup:x:65534:\n"},
			{name: "root/"},
			{name: "tmp/", mode: 0o1777},
			{name: "var/www/"},
		},
		more: func(ctx context.Context) ([]entry, error) {
			applets, err := command.Output(command.New(ctx, busybox, "--list"))
			var links []entry
			for _, name := range strings.Fields(applets) {
				if name != "busybox" {
					links = append(links, entry{name: "bin/" + name, link: "busybox"})
				}
			}
			return links, err
		},
		cmd: []string{"sh"},
	}.recipe()
	c.Images["library/"+TestImage] = recipe
	c.Essential = append(c.Essential, recipe)
}
