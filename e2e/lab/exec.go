//go:build linux

package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Exec replaces this process by a command inside the lab's network, with the
// settings that point hk at the lab. If it returns, the caller should exit.
func Exec(ctx context.Context, args []string) error {
	s, err := NewClient().session(ctx)
	if err != nil {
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
	return become(append([]string{"env", "--"}, args...), s.environment(os.Environ(), filepath.Dir(self)))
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

// Console replaces this process by a command that runs as root on a machine. It
// does not use the network. If it returns, the caller should exit.
func Console(ctx context.Context, name string, args []string) error {
	info, err := NewClient().machine(ctx, name)
	if err != nil {
		return err
	}
	if !info.Running {
		return fmt.Errorf("machine %s is off: start it with hk-lab machine start %[1]s", name)
	}
	terminal := term.IsTerminal(unix.Stdin) && term.IsTerminal(unix.Stdout)
	return become(runc.ExecArgs(info.Container, terminal, args), os.Environ())
}

func become(args, environment []string) error {
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return os.NewSyscallError("exec "+program, unix.Exec(program, args, environment))
}
