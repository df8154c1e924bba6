package inspect

import (
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/release"
)

// Assets is all that a cluster's nodes fetch.
type Assets struct {
	// Packages come from the distribution, with what they depend on.
	Packages []string `json:"packages"`
	// Files has each release file, and the checksum file beside it.
	Files  []string `json:"files"`
	Images []string `json:"images"`

	// Releases are the Files as they are copied.
	Releases []release.File `json:"-"`
}

// ListAssets lists what a file needs on the given architectures or, without a file,
// what the named cluster does. It asks no machine.
func ListAssets(env *cluster.Env, name string, file *spec.Cluster, architectures []string, options engine.Options) (Assets, error) {
	s, err := sketch(env, name, file, options)
	if err != nil {
		return Assets{}, provisioner.Refuse(err)
	}
	for _, n := range s.Nodes {
		if n.Arch != "" && !slices.Contains(architectures, n.Arch) {
			architectures = append(architectures, n.Arch)
		}
	}
	if len(architectures) == 0 {
		architectures = []string{"amd64"}
	}

	assets := Assets{Images: slices.Concat(s.Versions.Images(), s.AddonImages())}
	if s.Spec.Backups.Volumes {
		assets.Images = append(assets.Images, component.VolumeHelperImage)
	}
	wants := desired.New(s, spec.Values{})
	for _, n := range s.Nodes {
		for _, n.Arch = range architectures {
			view := wants.Node(n, nil)
			assets.Packages = append(assets.Packages, component.AllPackages(view.Components())...)
			for _, file := range component.AllDownloads(view.Components()) {
				if !slices.Contains(assets.Files, file.URL) {
					assets.Releases, assets.Files = append(assets.Releases, file), append(assets.Files, file.URL, file.SumURL)
				}
			}
			for _, hook := range view.Hooks {
				if hook.Image != "" {
					assets.Images = append(assets.Images, hook.Image)
				}
			}
		}
	}
	for _, list := range []*[]string{&assets.Packages, &assets.Files, &assets.Images} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return assets, nil
}

// sketch returns the state that a file would begin with, else the named cluster's.
func sketch(env *cluster.Env, name string, file *spec.Cluster, options engine.Options) (*state.State, error) {
	if file == nil {
		return env.Store.Load(name)
	}
	versions, err := env.NewestVersions(*file, options.UntestedVersion)
	if err != nil {
		return nil, err
	}
	nodes, err := topology.Reconcile(*file, nil, topology.Hints{})
	s := &state.State{Spec: *file, Defaults: state.NewDefaults(*file, env.Defaults.Switches), Versions: versions, Nodes: nodes}
	s.PinAddons()
	return s, err
}
