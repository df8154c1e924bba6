//go:build linux

// Package nodeimage makes the root file systems that lab machines boot: what a
// cloud's Debian image has, and nothing that hk should install.
package nodeimage

import (
	"context"
	_ "embed" // for the scripts
	"fmt"
	"os"
	"slices"

	"github.com/hk/hk/e2e/lab/cache"
	"github.com/hk/hk/e2e/lab/command"
	"github.com/hk/hk/e2e/lab/debian"
)

// Default is the image of a machine that asks for none.
const Default = "debian-13"

var (
	//go:embed customize.sh
	customize string
	//go:embed container.sh
	forContainer string
	//go:embed vm.sh
	forVM string
)

// Options are the lab's services that an image is set up to use.
type Options struct {
	AptMirror  string
	Nameserver string
}

// Recipe returns the recipe of the image with the given name. That for a VM has a kernel, at /vmlinuz.
func Recipe(name string, vm bool, o Options) (cache.Recipe, error) {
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
	script := customize + forContainer
	if vm {
		name, script = name+"-vm", customize+forVM
		options = append(options, "--include=linux-image-cloud-amd64,udev,qemu-guest-agent",
			// The VM boots without one.
			`--essential-hook=mkdir -p "$1/etc/kernel/postinst.d" && : >"$1/etc/kernel/postinst.d/initramfs-tools"`,
			"--dpkgopt=force-confold")
	}
	environment := []string{"SUITE=" + suite, "APT_MIRROR=" + o.AptMirror, "NAMESERVER=" + o.Nameserver}
	return cache.Recipe{
		Name:   name,
		Inputs: slices.Concat(options, environment, []string{script}),
		Build: func(ctx context.Context, dir string) error {
			if err := debian.Bootstrap(ctx, suite, dir, options...); err != nil {
				return err
			}
			cmd := command.New(ctx, "sh", "-c", script)
			cmd.Env = slices.Concat(os.Environ(), environment, []string{"ROOT=" + dir})
			return command.Run(cmd)
		},
	}, nil
}
