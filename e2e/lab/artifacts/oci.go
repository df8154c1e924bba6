//go:build linux

package artifacts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hk/hk/e2e/lab/cache"
)

// ManifestFile is, in an image's folder, a symbolic link to the blob that is
// its OCI manifest.
const ManifestFile = "manifest"

// An image is a container image of one layer, or of two if it has a base.
type image struct {
	name  string
	needs []cache.Recipe
	// base is a layer that other images share, so that a node unpacks it once.
	base    []entry
	entries []entry
	// more returns entries that are known only once needs are built.
	more       func(context.Context) ([]entry, error)
	entrypoint []string
	cmd        []string
	user       string
}

func (i image) config() v1.Config {
	return v1.Config{
		Entrypoint: i.entrypoint,
		Cmd:        i.cmd,
		User:       i.user,
		// As for a machine's own services, which share a few cores with dozens of others.
		Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "GOMAXPROCS=1", "GOGC=300"},
	}
}

func (i image) recipe() cache.Recipe {
	return cache.Recipe{
		Name:   "image-" + i.name,
		Inputs: []string{describe(slices.Concat(i.base, i.entries)), fmt.Sprint(i.entrypoint, i.cmd, i.user, i.config().Env)},
		Needs:  i.needs,
		Build:  i.build,
	}
}

func (i image) build(ctx context.Context, dir string) error {
	entries := i.entries
	if i.more != nil {
		more, err := i.more(ctx)
		if err != nil {
			return err
		}
		entries = slices.Concat(entries, more)
	}
	var layers []v1.Descriptor
	var plainSums []v1.Hash
	for _, content := range [][]entry{i.base, entries} {
		if len(content) == 0 {
			continue
		}
		plain := sha256.New()
		layer, err := writeBlob(dir, types.OCILayer, func(w io.Writer) error { return writeArchive(w, plain, content) })
		if err != nil {
			return err
		}
		layers, plainSums = append(layers, layer), append(plainSums, v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(plain.Sum(nil))})
	}
	config, err := writeBlob(dir, types.OCIConfigJSON, asJSON(v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		Config:       i.config(),
		RootFS:       v1.RootFS{Type: "layers", DiffIDs: plainSums},
	}))
	if err != nil {
		return err
	}
	manifest, err := writeBlob(dir, types.OCIManifestSchema1, asJSON(v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		Config:        config,
		Layers:        layers,
	}))
	if err != nil {
		return err
	}
	return os.Symlink(manifest.Digest.String(), filepath.Join(dir, ManifestFile))
}

func asJSON[T any](value T) func(io.Writer) error {
	return func(w io.Writer) error { return json.NewEncoder(w).Encode(value) }
}

func writeBlob(dir string, mediaType types.MediaType, fill func(io.Writer) error) (v1.Descriptor, error) {
	unnamed := filepath.Join(dir, "blob")
	digest, err := writeFile(unnamed, fill)
	if err != nil {
		return v1.Descriptor{}, err
	}
	info, err := os.Stat(unnamed)
	if err != nil {
		return v1.Descriptor{}, err
	}
	blob := v1.Descriptor{MediaType: mediaType, Size: info.Size(), Digest: v1.Hash{Algorithm: "sha256", Hex: digest}}
	return blob, os.Rename(unnamed, filepath.Join(dir, blob.Digest.String()))
}
