//go:build linux

package artifacts

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/hk/hk/e2e/lab/cache"
	"github.com/hk/hk/e2e/lab/command"
	"github.com/hk/hk/e2e/lab/debian"
)

// prebuiltKubernetes saves a compile that is longer than all the rest together.
func prebuiltKubernetes(version string) cache.Recipe {
	names := kubernetesBinaries()
	return cache.Recipe{
		Name:   "kubernetes-" + version,
		Inputs: names,
		Build: func(ctx context.Context, dir string) error {
			if haveConda() {
				return fromConda(ctx, dir, names, "kubernetes-server="+version, "kubernetes-node="+version, "kubernetes-client="+version)
			}
			for _, name := range names {
				if err := download(ctx, "https://"+kubernetesFolder(version)+"/"+name, ".sha256", dir); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

const helmArchive = "get.helm.sh/helm-v" + HelmVersion + "-linux-" + arch + ".tar.gz"

func helmProgram() cache.Recipe {
	return cache.Recipe{
		Name: "helm-" + HelmVersion,
		Build: func(ctx context.Context, dir string) error {
			if haveConda() {
				return fromConda(ctx, dir, []string{"helm"}, "kubernetes-helm="+HelmVersion)
			}
			if err := download(ctx, "https://"+helmArchive, ".sha256sum", dir); err != nil {
				return err
			}
			archive := filepath.Join(dir, path.Base(helmArchive))
			return command.Run(command.New(ctx, "tar", "-xf", archive, "-C", dir, "--strip-components=1"))
		},
	}
}

// userland is Debian's files for the images that need more than one binary.
func userland() cache.Recipe {
	options := []string{"--variant=extract", "--include=iptables,nftables,conntrack,busybox-static"}
	return cache.Recipe{
		Name:   "userland",
		Inputs: options,
		Build: func(ctx context.Context, dir string) error {
			return debian.Bootstrap(ctx, "trixie", dir, options...)
		},
	}
}

func haveConda() bool {
	_, err := exec.LookPath("micromamba")
	return err == nil
}

// fromConda leaves in dir the named binaries of conda-forge's packages.
func fromConda(ctx context.Context, dir string, binaries []string, packages ...string) error {
	prefix := filepath.Join(dir, ".prefix")
	args := append([]string{"create", "-y", "-q", "--no-deps", "-p", prefix, "-c", "conda-forge"}, packages...)
	if err := command.Run(command.New(ctx, "micromamba", args...)); err != nil {
		return err
	}
	for _, name := range binaries {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return os.RemoveAll(prefix)
}

// download saves url in dir, if it matches the checksum at url+sumSuffix.
func download(ctx context.Context, url, sumSuffix, dir string) error {
	var want strings.Builder
	if err := get(ctx, url+sumSuffix, &want); err != nil {
		return err
	}
	digest, err := writeFile(filepath.Join(dir, path.Base(url)), func(w io.Writer) error { return get(ctx, url, w) })
	if err != nil {
		return err
	}
	if !strings.HasPrefix(want.String(), digest) {
		return fmt.Errorf("%s does not match its checksum", url)
	}
	return nil
}

func get(ctx context.Context, url string, w io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", url, response.Status)
	}
	_, err = io.Copy(w, response.Body)
	return err
}
