//go:build linux

package machine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"

	"github.com/hk/hk/e2e/lab/command"
	"github.com/hk/hk/e2e/lab/network"
	"github.com/hk/hk/provisioner/remote"
)

// A vm is a machine with a kernel of its own, under QEMU. The QEMU process is
// its power: a kill loses all that the guest's kernel has not written out.
type vm struct {
	cpus    int
	slot    network.Slot
	disk    disk
	network *network.Network
}

// format copies the overlay into a root disk, and makes a disk for swap.
func (v *vm) format(ctx context.Context) error {
	if err := v.disk.mount(); err != nil {
		return err
	}
	hostKey, _, _, err := remote.NewHostKey()
	err = errors.Join(err,
		os.WriteFile(v.disk.root()+"/etc/ssh/ssh_host_ed25519_key", []byte(hostKey), 0o600),
		os.WriteFile(v.disk.root()+"/etc/systemd/network/50-eth0.network", []byte(v.network.NetworkdConfig(v.slot)), 0o644))
	if err == nil {
		err = command.Run(command.New(ctx, "mkfs.ext4", "-q", "-E", "lazy_journal_init=1", "-d", v.disk.root(), v.disk.path("root.img"), "20G"))
	}
	swap := v.disk.path("swap.img")
	if err := errors.Join(err, v.disk.unmount(), os.WriteFile(swap, nil, 0o600), os.Truncate(swap, 512<<20)); err != nil {
		return err
	}
	return command.Run(command.New(ctx, "mkswap", "--label", "swap", swap))
}

var hardwareVirtualisation = regexp.MustCompile(`\b(vmx|svm)\b`)

// processor returns QEMU's options for KVM, or else for emulation. A /dev/kvm
// without the processor's support runs only kernels that were made for it.
func processor(least int) []string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if _, err := os.Stat("/dev/kvm"); err == nil && hardwareVirtualisation.Match(info) {
		return []string{"-accel", "kvm", "-cpu", "host", "-smp", fmt.Sprint(max(least, 2))}
	}
	// Wider vector instructions are slower to emulate than to do without.
	// Two emulated processors either take turns in one thread, and spin while each waits for the
	// other, or have a thread each, with which QEMU before 8.1 can crash a kernel that patches its code.
	return []string{"-accel", "tcg,thread=single", "-cpu", "Westmere,+rdrand", "-smp", fmt.Sprint(max(least, 1))}
}

func (v *vm) start(ctx context.Context) (*os.Process, error) {
	tap, mac, err := v.network.PlugTap(ctx, v.slot)
	if err != nil {
		return nil, err
	}
	d := v.disk
	// The kernel has NVMe and ext4 built in, so it needs no initrd. QEMU ends at a reboot, as at a poweroff.
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", append(processor(v.cpus),
		"-machine", "q35", "-m", "3G", "-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio",
		"-kernel", d.image+"/vmlinuz", "-append", "root=/dev/nvme0n1 rw console=ttyS0 net.ifnames=0 mitigations=off loglevel=3 systemd.show_status=error",
		"-drive", "id=root,if=none,format=raw,cache=unsafe,file="+d.path("root.img"), "-device", "nvme,serial=root,drive=root",
		"-drive", "if=virtio,format=raw,cache=unsafe,file="+d.path("swap.img"),
		"-netdev", "tap,id=eth0,script=no,downscript=no,ifname="+tap, "-device", "virtio-net-pci,romfile=,netdev=eth0,mac="+mac,
		"-chardev", "socket,id=agent,server=on,wait=off,path="+string(d.agent()),
		"-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0",
	)...)
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	console, err := os.Create(d.path("console.log"))
	if err == nil {
		qemu.Stdout, qemu.Stderr = console, console
		err = errors.Join(v.network.Do(qemu.Start), console.Close())
	}
	if err != nil {
		return nil, errors.Join(err, v.network.UnplugTap(ctx, v.slot))
	}
	return qemu.Process, nil
}

func (v *vm) stopped(ctx context.Context) (reboot bool, err error) {
	console, err := os.ReadFile(v.disk.path("console.log"))
	// These are the kernel's last words before a reboot.
	return bytes.Contains(console, []byte("reboot: Restarting system")), errors.Join(err, v.network.UnplugTap(ctx, v.slot))
}

func (v *vm) has(ctx context.Context, _ *os.Process, s service) bool {
	check := "test -e /run/systemd/private"
	if s == sshd {
		check = fmt.Sprintf("until grep -Eq '%s' /proc/net/tcp && test ! -e /run/nologin; do sleep 1; done", sshListener)
	}
	result, err := v.disk.agent().Run(ctx, []string{"sh", "-c", check}, nil)
	return err == nil && result.ExitCode == 0
}
