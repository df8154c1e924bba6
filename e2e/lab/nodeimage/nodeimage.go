//go:build linux

// Package nodeimage makes the root file systems that lab machines boot: what a
// cloud's Debian image has, and nothing that hk should install.
package nodeimage

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"os"
	"slices"

	"github.com/hk/hk/e2e/lab/cache"
	"github.com/hk/hk/e2e/lab/command"
	"github.com/hk/hk/e2e/lab/debian"
)

// Default is the image of a machine that asks for none.
const Default = "debian-13"

//go:embed customize.sh
var customize string

// Options are the lab's services that an image is set up to use.
type Options struct {
	AptMirror  string
	Nameserver string
}

// Recipe returns the recipe of the image with the given name.
func Recipe(name string, o Options) (cache.Recipe, error) {
	suite, ok := map[string]string{"debian-13": "trixie", "debian-12": "bookworm"}[name]
	if !ok {
		return cache.Recipe{}, fmt.Errorf("no image %q: the lab has debian-13 and debian-12", name)
	}
	options := []string{
		"--variant=minbase",
		"--include=systemd,systemd-sysv,dbus,openssh-server,openssh-sftp-server,sudo,iproute2," +
			"curl,ca-certificates,procps,kmod,util-linux,cloud-init",
		// These stay in the image, where they speed up every later install.
		"--dpkgopt=force-unsafe-io",
		"--dpkgopt=path-exclude=/usr/share/doc/*",
		"--dpkgopt=path-exclude=/usr/share/info/*",
		"--dpkgopt=path-exclude=/usr/share/locale/*/*",
		"--dpkgopt=path-exclude=/usr/share/man/*/*",
	}
	environment := []string{"SUITE=" + suite, "APT_MIRROR=" + o.AptMirror, "NAMESERVER=" + o.Nameserver}
	return cache.Recipe{
		Name:   name,
		Inputs: slices.Concat(options, environment, []string{customize}),
		Build: func(ctx context.Context, dir string) error {
			if err := debian.Bootstrap(ctx, suite, dir, options...); err != nil {
				return err
			}
			cmd := command.New(ctx, "sh", "-c", customize)
			cmd.Env = slices.Concat(os.Environ(), environment, []string{"ROOT=" + dir})
			return command.Run(cmd)
		},
	}, nil
}
