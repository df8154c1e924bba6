//go:build linux

package artifacts

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hk/hk/e2e/lab/cache"
	"github.com/hk/hk/e2e/lab/command"
)

// Each program has a module of its own, so that it gets the dependencies that
// its authors chose. A folder with a go.mod cannot be embedded, hence NAME.mod
// and NAME.sum, which is also what `go get -modfile` works on.
//
//go:embed modules
var modules embed.FS

// A program is a set of binaries built from one module in modules/: its tools,
// or else NAME.go.
type program struct {
	name    string
	tags    string
	ldflags string
	cgo     bool
}

func etcdProgram() cache.Recipe { return program{name: "etcd"}.recipe() }

func containerdProgram() cache.Recipe {
	return program{
		name:    "containerd",
		tags:    "no_btrfs,no_devmapper,no_zfs",
		ldflags: "-X github.com/containerd/containerd/v2/version.Version=v" + ContainerdVersion,
	}.recipe()
}

// runcProgram is static like upstream's, so that it runs on every node image
// whatever libseccomp that has.
func runcProgram() cache.Recipe {
	return program{
		name:    "runc",
		tags:    "seccomp,netgo,osusergo,urfave_cli_no_docs",
		ldflags: "-linkmode=external -extldflags=-static",
		cgo:     true,
	}.recipe()
}

func cniProgram() cache.Recipe {
	return program{
		name:    "cni",
		ldflags: "-X github.com/containernetworking/plugins/pkg/utils/buildversion.BuildVersion=v" + CNIVersion,
	}.recipe()
}

func (p program) recipe() cache.Recipe {
	inputs := []string{fmt.Sprintf("%+v", p)}
	for _, suffix := range []string{".mod", ".go"} {
		if text, err := modules.ReadFile("modules/" + p.name + suffix); err == nil {
			inputs = append(inputs, string(text))
		}
	}
	return cache.Recipe{Name: p.name, Inputs: inputs, Build: p.build}
}

func (p program) build(ctx context.Context, dir string) error {
	source := filepath.Join(dir, ".source")
	if err := os.Mkdir(source, 0o755); err != nil {
		return err
	}
	target := "tool"
	for suffix, name := range map[string]string{".mod": "go.mod", ".sum": "go.sum", ".go": p.name + ".go"} {
		text, err := modules.ReadFile("modules/" + p.name + suffix)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(source, name), text, 0o644); err != nil {
			return err
		}
		if suffix == ".go" {
			target = name
		}
	}

	cmd := command.New(ctx, "go", "build", "-buildvcs=false", "-tags", p.tags, "-ldflags", "-s -w "+p.ldflags, "-o", dir+"/", target)
	cmd.Dir = source
	cgo := "CGO_ENABLED=0"
	if p.cgo {
		cgo = "CGO_ENABLED=1"
	}
	cmd.Env = slices.Concat(os.Environ(), []string{cgo, "GOOS=linux", "GOARCH=" + arch, "GOWORK=off"})
	if err := command.Run(cmd); err != nil {
		return err
	}
	return os.RemoveAll(source)
}
