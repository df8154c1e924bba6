//go:build linux

package artifacts

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hk/hk/e2e/lab/cache"
)

// Every project words its checksum file in its own way.
const (
	bareSum  = "{digest}"
	namedSum = "{digest}  {name}\n"
	// runc signs its list. The armour is there for parsers to get past: the
	// signature in it is empty.
	armouredSum = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + namedSum +
		"-----BEGIN PGP SIGNATURE-----\n\n=twTO\n-----END PGP SIGNATURE-----\n"
)

// A release is one downloadable file, and the checksum file beside it.
type release struct {
	url       string // HOST/PATH
	sumName   string // "*" stands for the file's own name
	sumFormat string
	source    cache.Recipe
	binary    string  // the file is this one of source's
	entries   []entry // or else an archive of these
}

func github(repository, version, name string) string {
	return "github.com/" + repository + "/releases/download/v" + version + "/" + name
}

func (c *Catalog) addRuntimeFiles() {
	containerd, cni := containerdProgram(), cniProgram()
	c.addFile(c.etcdRelease(OldEtcdVersion, program{name: "etcd-old"}.recipe())) // to upgrade from
	for _, r := range []release{{
		url:     github("containerd/containerd", ContainerdVersion, "containerd-"+ContainerdVersion+"-linux-"+arch+".tar.gz"),
		sumName: "*.sha256sum", sumFormat: namedSum, source: containerd,
		entries: []entry{{name: "bin", from: c.store.Dir(containerd)}},
	}, c.etcdRelease(EtcdVersion, etcdProgram()), {
		url:     github("opencontainers/runc", RuncVersion, "runc."+arch),
		sumName: "runc.sha256sum", sumFormat: armouredSum, source: runcProgram(), binary: "runc",
	}, {
		url:     github("containernetworking/plugins", CNIVersion, "cni-plugins-linux-"+arch+"-v"+CNIVersion+".tgz"),
		sumName: "*.sha256", sumFormat: namedSum, source: cni,
		entries: []entry{{name: ".", from: c.store.Dir(cni)}},
	}} {
		c.Runtime = append(c.Runtime, c.addFile(r))
	}
}

func (c *Catalog) etcdRelease(version string, source cache.Recipe) release {
	folder, dir := "etcd-v"+version+"-linux-"+arch, c.store.Dir(source)
	return release{
		url:     github("etcd-io/etcd", version, folder+".tar.gz"),
		sumName: "SHA256SUMS", sumFormat: namedSum, source: source,
		entries: []entry{
			{name: folder + "/"},
			{name: folder + "/etcd", from: dir + "/server"}, // Go names it after its module
			{name: folder + "/etcdctl", from: dir + "/etcdctl"},
			{name: folder + "/etcdutl", from: dir + "/etcdutl"},
		},
	}
}

func (c *Catalog) addHelm() {
	helm := helmProgram()
	c.addFile(release{
		url: helmArchive, sumName: "*.sha256sum", sumFormat: namedSum, source: helm,
		entries: []entry{{name: "linux-" + arch + "/"}, {name: "linux-" + arch + "/helm", from: c.store.Dir(helm) + "/helm"}},
	})
}

func (c *Catalog) addFile(r release) cache.Recipe {
	folder, name := path.Split(r.url)
	sumName := strings.ReplaceAll(r.sumName, "*", name)
	fill := func(w io.Writer) error {
		if r.binary != "" {
			return copyFrom(w, filepath.Join(c.store.Dir(r.source), r.binary))
		}
		return writeArchive(w, io.Discard, r.entries)
	}
	recipe := cache.Recipe{
		Name:   "file-" + name,
		Inputs: []string{r.url, sumName, r.sumFormat, r.binary, describe(r.entries)},
		Needs:  []cache.Recipe{r.source},
		Build: func(_ context.Context, dir string) error {
			digest, err := writeFile(filepath.Join(dir, name), fill)
			if err != nil {
				return err
			}
			sum := strings.NewReplacer("{digest}", digest, "{name}", name).Replace(r.sumFormat)
			return os.WriteFile(filepath.Join(dir, sumName), []byte(sum), 0o644)
		},
	}
	c.Files[r.url], c.Files[folder+sumName] = recipe, recipe
	return recipe
}
