//go:build linux

package artifacts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/hk/hk/e2e/lab/cache"
	"github.com/hk/hk/e2e/lab/command"
)

const (
	flannelVersion = "v0.28.9"
	flannelModule  = "github.com/flannel-io/flannel@" + flannelVersion
	// flannelPlugin is the tag that the chart asks for. The plugin behind it is
	// the last that the standard CNI plugins had, since its own module is not to be had.
	flannelPlugin = "v1.9.1-flannel3"
)

// addFlannel serves its chart as upstream does, with an index that points to another host, and its images.
func (c *Catalog) addFlannel() {
	source := cache.Recipe{Name: "flannel-source", Inputs: []string{flannelModule}, Build: flannelSource}
	flannel := cache.Recipe{Name: "flannel", Needs: []cache.Recipe{source}, Build: func(ctx context.Context, dir string) error {
		build := command.New(ctx, "go", "build", "-buildvcs=false", "-ldflags", "-s -w -linkmode=external -extldflags=-static", "-tags", "netgo,osusergo", "-o", dir+"/", ".", "./cmd/install_conf")
		build.Dir, build.Env = c.store.Dir(source), append(os.Environ(), "CGO_ENABLED=1", "GOWORK=off")
		return command.Run(build)
	}}
	plugin := program{name: "flannel-cni"}.recipe()
	built := c.store.Dir(flannel)

	chart := github("flannel-io/flannel", flannelVersion[1:], "flannel.tgz")
	c.addFile(release{url: chart, sumName: "*.sha256", sumFormat: namedSum, source: source, entries: []entry{{name: "flannel", from: c.store.Dir(source) + "/chart/kube-flannel"}}})
	index := fmt.Sprintf("apiVersion: v1\nentries:\n  flannel:\n  - apiVersion: v1\n    name: flannel\n    urls:\n    - https://%s\n    version: %s\n", chart, flannelVersion)
	c.Files["flannel-io.github.io/flannel/index.yaml"] = cache.Recipe{Name: "flannel-index", Inputs: []string{index}, Build: func(_ context.Context, dir string) error {
		return os.WriteFile(filepath.Join(dir, "index.yaml"), []byte(index), 0o644)
	}}

	c.Images["flannel-io/flannel:"+flannelVersion] = image{
		name: "flannel", needs: []cache.Recipe{flannel, userland()},
		entries: slices.Concat(c.netfilterEntries(), []entry{{name: "opt/bin/flanneld", from: built + "/flannel"}, {name: "opt/bin/install-conf", from: built + "/install_conf"}}),
	}.recipe()
	c.Images["flannel-io/flannel-cni-plugin:"+flannelPlugin] = image{
		name: "flannel-cni", needs: []cache.Recipe{plugin, userland()},
		entries: []entry{{name: "flannel", from: c.store.Dir(plugin) + "/flannel"}, {name: "bin/cp", from: c.store.Dir(userland()) + "/usr/bin/busybox"}},
	}.recipe()
}

// flannelSource leaves out its backend for Tencent's cloud, whose SDK module proxies may lack.
func flannelSource(ctx context.Context, dir string) error {
	if err := copyModule(ctx, flannelModule, ".", dir); err != nil {
		return err
	}
	main, err := os.ReadFile(dir + "/main.go")
	if err != nil {
		return err
	}
	return os.WriteFile(dir+"/main.go", regexp.MustCompile(`.*/tencentvpc"\n`).ReplaceAll(main, nil), 0o644)
}
