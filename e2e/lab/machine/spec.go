//go:build linux

package machine

import (
	_ "embed" // for the script
	"slices"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

//go:embed boot.sh
var bootScript string

// containerSpec describes a machine to runc.
func containerSpec(id, hostname string, d disk, networkNamespace string) specs.Spec {
	capabilities := capabilities()
	restricted := []string{"nosuid", "noexec", "nodev"}
	mounts := []specs.Mount{
		{Destination: "/proc", Type: "proc", Source: "proc", Options: restricted},
		{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755"}},
		{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"}},
		{Destination: "/dev/shm", Type: "tmpfs", Source: "shm", Options: []string{"nosuid", "nodev", "mode=1777"}},
		{Destination: "/dev/mqueue", Type: "mqueue", Source: "mqueue", Options: restricted},
		{Destination: "/dev/kmsg", Type: "bind", Source: "/dev/null", Options: []string{"bind"}},
		{Destination: "/run", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "nodev", "mode=755"}},
		{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: slices.Concat(restricted, []string{"ro"})},
		{Destination: "/sys/fs/cgroup", Type: "cgroup", Source: "cgroup", Options: restricted},
	}
	for _, name := range plainFolders() {
		mounts = append(mounts, specs.Mount{Destination: "/var/lib/" + name, Type: "bind", Source: d.path(name), Options: []string{"bind"}})
	}
	return specs.Spec{
		Version:  "1.0.2",
		Hostname: hostname,
		Root:     &specs.Root{Path: d.root()},
		Mounts:   mounts,
		Process: &specs.Process{
			Args:         []string{"/bin/sh", "-c", bootScript},
			Env:          []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "container=hk-lab"},
			Cwd:          "/",
			Capabilities: &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
		},
		Linux: &specs.Linux{
			// Being relative, it nests under the cgroup that started the lab.
			CgroupsPath: id,
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
				{Type: specs.MountNamespace}, {Type: specs.CgroupNamespace},
				{Type: specs.NetworkNamespace, Path: networkNamespace},
			},
			Devices: []specs.LinuxDevice{{Path: "/dev/net/tun", Type: "c", Major: 10, Minor: 200}},
			// A privileged pod asks for every device, which its node must have.
			Resources:     &specs.LinuxResources{Devices: []specs.LinuxDeviceCgroup{{Allow: true, Access: "rwm"}}},
			ReadonlyPaths: []string{"/proc/sysrq-trigger", "/proc/irq", "/proc/bus"},
		},
	}
}

// capabilities returns those that this process can pass on, less the ones that
// reach the shared kernel or the hardware.
func capabilities() []string {
	byNumber := []string{
		"CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID",
		"SETPCAP", "LINUX_IMMUTABLE", "NET_BIND_SERVICE", "NET_BROADCAST", "NET_ADMIN", "NET_RAW",
		"IPC_LOCK", "IPC_OWNER", "SYS_MODULE", "SYS_RAWIO", "SYS_CHROOT", "SYS_PTRACE", "SYS_PACCT",
		"SYS_ADMIN", "SYS_BOOT", "SYS_NICE", "SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "MKNOD",
		"LEASE", "AUDIT_WRITE", "AUDIT_CONTROL", "SETFCAP", "MAC_OVERRIDE", "MAC_ADMIN", "SYSLOG",
		"WAKE_ALARM", "BLOCK_SUSPEND", "AUDIT_READ", "PERFMON", "BPF", "CHECKPOINT_RESTORE",
	}
	dropped := []string{"SYS_MODULE", "SYS_TIME", "SYS_BOOT", "SYS_RAWIO"}
	var names []string
	for number, name := range byNumber {
		held, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, uintptr(number), 0, 0, 0)
		if err == nil && held == 1 && !slices.Contains(dropped, name) {
			names = append(names, "CAP_"+name)
		}
	}
	return names
}
