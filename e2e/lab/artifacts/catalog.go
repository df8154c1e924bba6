//go:build linux

// Package artifacts makes the release files and container images that nodes
// download, from Go modules, conda-forge and Debian, in upstream's formats.
package artifacts

import (
	"runtime"

	"github.com/hk/hk/e2e/lab/cache"
)

// The versions that the lab serves. Those built from Go modules must agree with
// the files in modules/.
const (
	KubernetesVersion = "1.34.3"
	EtcdVersion       = "3.6.17"
	OldEtcdVersion    = "3.6.16"
	ContainerdVersion = "2.3.8"
	RuncVersion       = "1.5.4"
	CNIVersion        = "1.9.1"
	HelmVersion       = "4.2.0"
)

// TestImage is an image for test pods: busybox with all its applets.
const TestImage = "busybox:lab"

const arch = runtime.GOARCH

// A kubernetes is a release, with the tags that its kubeadm asks for.
type kubernetes struct {
	version, coreDNS, pause, etcd string
}

func kubernetesReleases() []kubernetes {
	return []kubernetes{
		{version: KubernetesVersion, coreDNS: "v1.12.1", pause: "3.10.1", etcd: "3.6.5-0"},
		{version: "1.33.4", coreDNS: "v1.12.0", pause: "3.10", etcd: "3.5.21-0"},
	}
}

// A Catalog says what the lab serves, and how each thing is made.
type Catalog struct {
	// Files is keyed by HOST/PATH of the upstream URL. The recipe's folder has
	// the file under the last element of that path.
	Files map[string]cache.Recipe
	// Images is keyed by REPOSITORY:TAG, without a registry. The recipe's
	// folder has ManifestFile, and each blob under its digest.
	Images map[string]cache.Recipe
	// Essential is what a cluster of the default version needs. The rest can
	// wait for the first request.
	Essential []cache.Recipe
	// Kubectl is the recipe whose folder has kubectl as its only program.
	Kubectl cache.Recipe

	store cache.Store
}

// NewCatalog returns the catalog, whose recipes must be built in store.
func NewCatalog(store cache.Store) *Catalog {
	c := &Catalog{Files: map[string]cache.Recipe{}, Images: map[string]cache.Recipe{}, store: store}
	c.addRuntimeFiles()
	c.addHelm()
	c.addTestImage()
	c.addFlannel()
	for _, k := range kubernetesReleases() {
		c.addKubernetesFiles(k)
		c.addKubernetesImages(k)
	}
	return c
}
