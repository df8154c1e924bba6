//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/hk/hk/e2e/lab/artifacts"
	"github.com/hk/hk/provisioner/release"
)

// Exec replaces this process by a command inside the lab's network, with the
// settings that point hk at the lab. With defaults, hk chooses the versions, and
// Exec first builds them if need be. If it returns, the caller should exit.
func Exec(ctx context.Context, defaults bool, progress io.Writer, args []string) error {
	s, err := NewClient().session(ctx)
	if err != nil {
		return err
	}
	versions, chosen := served(artifacts.KubernetesVersion), release.Versions{}
	if defaults {
		versions = served(artifacts.NewestKubernetes)
		if chosen, err = release.Resolve(release.Versions{}, false); err != nil {
			return err
		}
		if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err != nil {
			s.allowCgroupV1()
		}
	}
	s.pin(versions, chosen)
	store := newStore(progress)
	kubernetes := artifacts.NewCatalog(store).Kubernetes[versions.Kubernetes]
	if err := buildAll(ctx, store, kubernetes.Recipes); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Namespaces belong to a thread, and the one that calls exec keeps its own.
	runtime.LockOSThread()
	if err := enter(s.Network); err != nil {
		return fmt.Errorf("enter the lab: %w", err)
	}
	// env searches the new PATH, and exits 126 or 127 as a shell would.
	return become(append([]string{"env", "--"}, args...), s.environment(os.Environ(), filepath.Dir(self), store.Dir(kubernetes.Kubectl)))
}

func enter(networkPath string) error {
	namespace, err := netns.GetFromPath(networkPath)
	if err != nil {
		return err
	}
	if err := netns.Set(namespace); err != nil {
		return err
	}
	// Only this command and its children see the lab's resolver.
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return os.NewSyscallError("mount /", err)
	}
	return os.NewSyscallError("mount /etc/resolv.conf", unix.Mount(resolverFile, "/etc/resolv.conf", "", unix.MS_BIND, ""))
}

// Console runs a command as root on a machine, without its network, and returns
// the exit code. For a container it replaces this process, and returns only an error.
func Console(ctx context.Context, name string, args []string) (int, error) {
	info, err := NewClient().machine(ctx, name)
	if err != nil {
		return 0, err
	}
	if !info.Running {
		return 0, fmt.Errorf("machine %s is off: start it with hk-lab machine start %[1]s", name)
	}
	typed := term.IsTerminal(unix.Stdin)
	if info.Agent == "" {
		return 0, become(runc.ExecArgs(info.Container, typed && term.IsTerminal(unix.Stdout), args), os.Environ())
	}
	var stdin []byte
	if !typed {
		if stdin, err = io.ReadAll(os.Stdin); err != nil {
			return 0, err
		}
	}
	result, err := info.Agent.Run(ctx, args, stdin)
	_, outErr := os.Stdout.Write(result.Stdout)
	_, errErr := os.Stderr.Write(result.Stderr)
	return result.ExitCode, errors.Join(err, outErr, errErr)
}

func become(args, environment []string) error {
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return os.NewSyscallError("exec "+program, unix.Exec(program, args, environment))
}
