//go:build linux

// Package debian gets packages from the machine's own Debian mirror: onto the
// machine itself, or into a new root file system.
package debian

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/hk/hk/e2e/lab/command"
)

const mirrorVariable = "HK_LAB_DEBIAN_MIRROR"

// Mirror returns the address of the Debian archive that this machine's apt
// uses, without a final slash.
func Mirror(ctx context.Context) (string, error) {
	if mirror := os.Getenv(mirrorVariable); mirror != "" {
		return strings.TrimSuffix(mirror, "/"), nil
	}
	mirror, err := configuredMirror(ctx)
	if err == nil && mirror == "" {
		// apt knows whose archive a source is only once it has the indexes.
		if err = aptGet(ctx, "update"); err == nil {
			mirror, err = configuredMirror(ctx)
		}
	}
	if mirror == "" {
		return "", errors.Join(fmt.Errorf("this machine's apt names no Debian mirror: set %s to the URL of one", mirrorVariable), err)
	}
	return mirror, nil
}

func configuredMirror(ctx context.Context) (string, error) {
	out, err := command.Output(command.New(ctx, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"))
	for _, uri := range strings.Fields(out) {
		if strings.HasPrefix(uri, "http") {
			return strings.TrimSuffix(uri, "/"), nil
		}
	}
	return "", err
}

// Install puts on this machine those of the packages that it lacks.
func Install(ctx context.Context, progress io.Writer, packages ...string) error {
	out, err := command.Output(command.New(ctx, "dpkg-query", "--show", "--showformat", "${Package}=${db:Status-Status}\n"))
	if err != nil {
		return fmt.Errorf("the lab needs a machine with dpkg and apt: %w", err)
	}
	states := strings.Fields(out)
	missing := slices.DeleteFunc(slices.Clone(packages), func(name string) bool {
		return slices.Contains(states, name+"=installed")
	})
	if len(missing) == 0 {
		return nil
	}
	_, _ = fmt.Fprintln(progress, "installing", strings.Join(missing, " "))
	// One unreachable third-party source fails the update but not the install.
	updateErr := aptGet(ctx, "update")
	if err := aptGet(ctx, append([]string{"install", "--no-install-recommends", "--no-remove"}, missing...)...); err != nil {
		return errors.Join(updateErr, err)
	}
	return nil
}

func aptGet(ctx context.Context, args ...string) error {
	cmd := command.New(ctx, "apt-get", append([]string{"-qy", "-o", "DPkg::Lock::Timeout=300"}, args...)...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	return command.Run(cmd)
}

// Bootstrap fills dir with a suite, by mmdebstrap with the given options.
func Bootstrap(ctx context.Context, suite, dir string, options ...string) error {
	mirror, err := Mirror(ctx)
	if err != nil {
		return err
	}
	source := fmt.Sprintf("deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main", mirror, suite)
	cmd := command.New(ctx, "mmdebstrap", slices.Concat([]string{"--mode=root"}, options, []string{suite, dir, source})...)
	// Its mounts of /dev, /proc and /sys then end with it, however it ends.
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	return command.Run(cmd)
}
