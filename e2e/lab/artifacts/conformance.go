//go:build linux

package artifacts

import (
	"context"
	"slices"

	"github.com/hk/hk/e2e/lab/cache"
	"github.com/hk/hk/e2e/lab/command"
	"github.com/hk/hk/e2e/lab/debian"
)

// ConformanceTests is an archive of Kubernetes' e2e.test and ginkgo, in kubernetes/test/bin.
const ConformanceTests = "dl.k8s.io/release/v" + NewestKubernetes + "/kubernetes-test-linux-" + arch + ".tar.gz"

// addConformance serves Kubernetes' own tests, and the images that they name in test/utils/image.
func (c *Catalog) addConformance() {
	suite := kubernetesModule(NewestKubernetes, "k8s.io/kubernetes/test/e2e")
	suite.tests = true
	tests := suite.recipe()
	tools := kubernetesModule(NewestKubernetes, "github.com/onsi/ginkgo/v2/ginkgo", "k8s.io/kubernetes/test/images/agnhost", "k8s.io/sample-apiserver").recipe()
	nnp := kubernetesModule(NewestKubernetes, "k8s.io/kubernetes/test/images/nonewprivs").recipe()
	both := cache.Recipe{Name: "kubernetes-tests", Needs: []cache.Recipe{tests, tools}, Build: func(context.Context, string) error { return nil }}
	c.addFile(release{url: ConformanceTests, sumName: "*.sha256", sumFormat: bareSum, source: both, entries: []entry{
		{name: "kubernetes/test/bin/e2e.test", from: c.store.Dir(tests) + "/e2e.test"},
		{name: "kubernetes/test/bin/ginkgo", from: c.store.Dir(tools) + "/ginkgo"},
	}})

	const module = "k8s.io/kubernetes@v" + NewestKubernetes
	data := cache.Recipe{Name: "test-image-data", Inputs: []string{module}, Build: func(ctx context.Context, dir string) error {
		return copyModule(ctx, module, "test/images", dir)
	}}
	root, built, files := testUserland(), c.store.Dir(tools), c.store.Dir(data)
	onDebian := func(name string, entrypoint, cmd []string, entries ...entry) image {
		return image{
			name: name, needs: []cache.Recipe{root, tools, data}, entrypoint: entrypoint, cmd: cmd, entries: entries,
			base: []entry{{name: ".", from: c.store.Dir(root)}, {name: "tmp/", mode: 0o1777}, {name: "agnhost", from: built + "/agnhost"}},
		}
	}
	agnhost := func(name, command string, entries ...entry) image {
		return onDebian(name, []string{"/agnhost"}, []string{command}, slices.Concat(entries, []entry{
			{name: "agnhost-2", link: "agnhost"},
			{name: "uploads/"},
			{name: "localhost.crt", from: files + "/agnhost/porter/localhost.crt"},
			{name: "localhost.key", from: files + "/agnhost/porter/localhost.key"},
		})...)
	}
	pet := func(name string) image {
		return agnhost(name, "test-webserver", entry{name: ".", from: files + "/" + name + "/html"})
	}
	nginx := onDebian("nginx", nil, []string{"nginx", "-g", "daemon off;"},
		entry{name: "etc/nginx/nginx.conf", text: "events {}\nhttp { server { listen 80; root /usr/share/nginx/html; } }\n"})
	// One test wants ash's words from /bin/sh. Others want sh to pass on variables
	// with any name, as ash does everywhere but in Debian.
	busybox := onDebian("test-busybox", nil, []string{"sh"},
		entry{name: "usr/bin/sh", link: "busybox"}, entry{name: "usr/local/bin/sh", link: "/usr/bin/bash"})
	nonRoot := onDebian("nonroot", nil, []string{"sh"})
	nonRoot.user = "1234"
	noNewPrivs := image{
		name: "nonewprivs", needs: []cache.Recipe{nnp}, cmd: []string{"/nnp"},
		entries: []entry{{name: "nnp", from: c.store.Dir(nnp) + "/nonewprivs", mode: 0o4755}},
	}

	for reference, i := range map[string]image{
		"e2e-test-images/agnhost:2.66.1": agnhost("agnhost", "pause"),
		// Tests of rollouts need a second image, whatever is in it.
		"e2e-test-images/agnhost:2.55":            agnhost("agnhost-previous", "pause", entry{name: "previous"}),
		"e2e-test-images/busybox:1.37.0-2":        busybox,
		"e2e-test-images/glibc-dns-testing:2.1.1": onDebian("glibc-dns-testing", nil, []string{"sh"}),
		"e2e-test-images/kitten:1.8":              pet("kitten"),
		"e2e-test-images/nautilus:1.8":            pet("nautilus"),
		"e2e-test-images/nginx:1.27.0-2":          nginx,
		"e2e-test-images/nginx:1.28.0-2":          nginx,
		"e2e-test-images/nonewprivs:1.4":          noNewPrivs,
		"e2e-test-images/nonroot:1.5":             nonRoot,
		"e2e-test-images/sample-apiserver:1.29.2": {
			name: "sample-apiserver", needs: []cache.Recipe{tools}, entrypoint: []string{"/sample-apiserver"},
			entries: []entry{{name: "sample-apiserver", from: built + "/sample-apiserver"}},
		},
		"etcd:3.7.0-0": {
			name: "etcd", needs: []cache.Recipe{etcdProgram()},
			entries: []entry{{name: "usr/local/bin/etcd", from: c.store.Dir(etcdProgram()) + "/server"}},
		},
	} {
		c.Images[reference], c.ConformanceImages = i.recipe(), append(c.ConformanceImages, reference)
	}
}

// testUserland has the programs that the tests run in pods. No install script
// is run, so it makes the links and users itself. sh is bash, since that of
// Debian's busybox prefers its own applets, whose nc and env the tests cannot use.
func testUserland() cache.Recipe {
	options := []string{
		"--variant=extract", "--include=base-files,busybox-static,bash,bind9-dnsutils,curl,iproute2,libc-bin,netbase,netcat-openbsd,nginx,socat",
	}
	const finish = `cd "$1"
rm -rf dev/* usr/share/doc usr/share/locale usr/share/man usr/lib/*/gconv var/cache var/lib/apt var/run
ln -s nc.openbsd usr/bin/nc
ln -sf bash usr/bin/sh
for name in $(usr/bin/busybox --list); do [ -e "usr/bin/$name" ] || [ -e "usr/sbin/$name" ] || ln -s busybox "usr/bin/$name"; done
mkdir -p var/log/nginx var/lib/nginx
ln -s ../run var/run
printf '%s\n' root:x:0:0::/root:/bin/sh user-defined-in-image:x:1000:1000::/:/bin/sh nobody:x:65534:65534::/:/bin/false >etc/passwd
printf '%s\n' root:x:0: user-defined-in-image:x:1000: group-defined-in-image:x:50000:user-defined-in-image nogroup:x:65534: >etc/group`
	return cache.Recipe{
		Name:   "test-userland",
		Inputs: append(options, finish),
		Build: func(ctx context.Context, dir string) error {
			if err := debian.Bootstrap(ctx, "trixie", dir, options...); err != nil {
				return err
			}
			return command.Run(command.New(ctx, "sh", "-ec", finish, "sh", dir))
		},
	}
}
