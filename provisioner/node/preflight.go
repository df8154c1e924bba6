package node

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/distro"
	"github.com/hk/hk/wireguard"
)

// Needs is what a cluster asks of a machine that is to become its node.
type Needs struct {
	ClusterID       string
	KubernetesMinor uint
	// Master, Etcd and Kubelet say what will run there.
	Master, Etcd, Kubelet bool
	// CgroupV1 says that the user allows it, and OwnResolver that they name the pods' resolv.conf.
	CgroupV1, OwnResolver bool
	// Containerd says that a hook needs it, and Ordered that the whole machine is hk's.
	Containerd, Ordered bool
	// MeshCNI says that the pod network is hk's own.
	MeshCNI bool
	// Policy says that hk has NetworkPolicy enforced, and IPv6 that the cluster has both families.
	Policy, IPv6 bool
	Ranges       []netip.Prefix
	// MTU is the mesh's, or zero while it is still open.
	MTU int
}

// Preflight returns every reason why the machine cannot be the node.
func (f *Facts) Preflight(needs Needs) []string {
	var problems []string
	check := func(bad bool, format string, args ...any) {
		if bad {
			problems = append(problems, fmt.Sprintf(format, args...))
		}
	}
	unsupported := distro.Check(f.OS, f.OSVersion)
	check(unsupported != nil, "%v", unsupported)
	check(f.Arch != "amd64" && f.Arch != "arm64", "it is a %s machine, and hk needs amd64 or arm64", f.Arch)
	check(!f.Is[Systemd], "it does not run systemd")
	check(f.Skew > 2*time.Minute, "its clock is %s off from this machine's, so certificates would not be valid: set both by NTP", f.Skew.Round(time.Second))
	if least := provisioner.MasterSize(); needs.Master {
		check(f.CPUs < least.CPUs, "it has %d CPU, and a master needs %d", f.CPUs, least.CPUs)
		check(f.MemoryMiB < least.MemoryMiB, "it has %d MiB of memory, and a master needs %d", f.MemoryMiB, least.MemoryMiB)
	}
	check(f.HasOutdatedCgroups(needs) && !needs.CgroupV1, "%s", CgroupV1Problem(needs.KubernetesMinor))
	check(needs.Kubelet && needs.Policy && !f.Is[QueuesPackets], "%s", QueueProblem)
	check(needs.Kubelet && !needs.OwnResolver && len(f.Nameservers) > 0 && len(f.PodNameservers(needs.IPv6)) == 0,
		"its nameservers %v are all on loopback or IPv6, which pods cannot reach: name an IPv4 one in /etc/resolv.conf, use systemd-resolved, or set resolvConf under nodes.kubelet", f.Nameservers)
	if most := wireguard.MTU(f.UplinkMTU); f.UplinkMTU > 0 {
		check(needs.MTU > most, "its network has an MTU of %d, too small for the mesh's %d: set network.mtu to %d", f.UplinkMTU, needs.MTU, most)
		check(needs.IPv6 && most < wireguard.LeastIPv6MTU, "its network has an MTU of %d, which leaves the mesh less than the %d that network.ipv6 needs", f.UplinkMTU, wireguard.LeastIPv6MTU)
	}
	check(needs.IPv6 && !f.Is[IPv6], "its kernel has IPv6 turned off, and network.ipv6 needs it: look for disable_ipv6 among its sysctls, and ipv6.disable on its command line")
	check(f.Owner != "" && f.Owner != needs.ClusterID, "it belongs to another hk cluster")
	if len(f.Applied) > 0 {
		return problems // what follows could be hk's own work
	}

	check(f.DiskMiB < 2048, "it has %d MiB free in /var/lib, and needs 2048", f.DiskMiB)
	check(f.Is[Kubernetes], "it is a Kubernetes node already (see /etc/kubernetes)")
	check(f.Is[EtcdData], "it holds etcd data in /var/lib/hk-etcd")
	check(f.Mesh != nil, "it has a wg0 interface already")
	check((needs.Kubelet || needs.Containerd) && f.Units["containerd.service"].Active, "it runs a containerd of its own (Docker's, perhaps), which hk would replace")
	for _, route := range f.Routes {
		for _, r := range needs.Ranges {
			// Two halves of the internet are how VPNs write a default route.
			check(route.To.Bits() > 1 && route.To.Overlaps(r), "its route to %s overlaps the cluster's range %s: choose other ranges under network", route.To, r)
		}
	}
	for _, port := range needs.ports() {
		check(f.Listening[port], "port %s is in use", port)
	}
	return append(problems, f.Existing.problems(needs)...)
}

// QueueProblem says what to do about a machine that lacks QueuesPackets.
const QueueProblem = "its kernel cannot queue packets (nft_queue), so NetworkPolicy cannot be enforced there: " +
	"give it one that can, or do without, by network.policy: off in the cluster file or HK_NETWORK_POLICY=off for create"

// HasOutdatedCgroups reports whether the kubelet starts here only if it is told to accept cgroup v1.
func (f *Facts) HasOutdatedCgroups(needs Needs) bool {
	return needs.Kubelet && needs.KubernetesMinor >= 35 && !f.Is[CgroupV2]
}

// CgroupV1Problem says what to do about such a machine.
func CgroupV1Problem(minor uint) string {
	return fmt.Sprintf("it uses cgroup v1, and Kubernetes 1.%d needs cgroup v2: boot it with systemd.unified_cgroup_hierarchy=1, or set failCgroupV1: false under nodes.kubelet", minor)
}

// PodNameservers returns those that pods can reach, up to the three that a resolver asks.
func (f *Facts) PodNameservers(ipv6 bool) []netip.Addr {
	var usable []netip.Addr
	for _, address := range f.Nameservers {
		if (address.Is4() || ipv6 && address.IsGlobalUnicast()) && !address.IsLoopback() && !address.IsUnspecified() && !slices.Contains(usable, address) {
			usable = append(usable, address)
		}
	}
	return usable[:min(len(usable), 3)]
}

// KeepsTime reports whether something keeps the clock in sync.
func (f *Facts) KeepsTime() bool {
	return f.Is[Container] || slices.ContainsFunc(f.Family().TimeDaemons, func(name string) bool { return f.Units[name+".service"].Active })
}

func (n Needs) ports() []string {
	ports := []string{fmt.Sprintf("udp/%d", wireguard.Port)}
	if n.Kubelet {
		ports = append(ports, "tcp/10250", "tcp/16443")
	}
	if n.Kubelet && n.Policy {
		ports = append(ports, "tcp/9080")
	}
	if n.Master {
		ports = append(ports, "tcp/6443", "tcp/10257", "tcp/10259")
	}
	if n.Etcd {
		ports = append(ports, "tcp/2379", "tcp/2380", "tcp/2381")
	}
	return ports
}
