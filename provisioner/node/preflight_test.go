package node

import (
	"net/netip"
	"strings"
	"testing"
	"time"
)

// fit is the report of a machine that can be any node. Later lines override or add to it.
const fit = `clock|1000
os|debian|13
machine|x86_64|2|3932160|20971520
is|systemd
is|cgroup2
nameserver|192.0.2.53
route|192.0.2.0/24 dev eth0
uplink|1500|192.0.2.7
listening|tcp/22
`

func preflight(t *testing.T, text string, needs Needs) []string {
	t.Helper()
	f, err := parseFacts(tabbed(text), time.Unix(1000, 0), time.Unix(1000, 0))
	if err != nil {
		t.Fatal(err)
	}
	needs.ClusterID, needs.MTU, needs.Ranges = "ours", 1420, []netip.Prefix{netip.MustParsePrefix("10.244.0.0/14")}
	return f.Preflight(needs)
}

func wantProblem(t *testing.T, got []string, want string) {
	t.Helper()
	if len(got) != min(len(want), 1) || want != "" && !strings.Contains(got[0], want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPreflight(t *testing.T) {
	for line, want := range map[string]string{
		"os|debian|12":                       "",
		"os|ubuntu|22.04":                    "",
		"os|ubuntu|26.04":                    "",
		"os|debian|11":                       "it runs debian 11",
		"os|ubuntu|20.04":                    "it runs ubuntu 20.04",
		"os|ubuntu|26.10":                    "it runs ubuntu 26.10",
		"os|ubuntu|25.10":                    "it runs ubuntu 25.10",
		"os|rocky|13":                        "it runs rocky 13",
		"machine|riscv64|2|3932160|20971520": "riscv64",
		"machine|x86_64|1|3932160|20971520":  "1 CPU",
		"machine|x86_64|2|1048576|20971520":  "1024 MiB of memory",
		"machine|x86_64|2|3932160|1048576":   "1024 MiB free",
		"clock|1100":                         "",
		"clock|1300":                         "clock is 5m0s off",
		"clock|700":                          "clock is 5m0s off",
		"nameserver|127.0.0.1":               "",
		"uplink|1450|192.0.2.7":              "set network.mtu to 1370",
		"route|10.0.0.0/8 dev eth1":          "10.0.0.0/8 overlaps",
		"route|10.247.0.1 dev eth1":          "10.247.0.1/32 overlaps",
		"route|10.248.0.0/16 dev eth1":       "",
		"route|blackhole 10.244.3.0/24":      "10.244.3.0/24 overlaps",
		"route|0.0.0.0/1 dev tun0":           "",
		"owner|ours":                         "",
		"owner|theirs":                       "another hk cluster",
		"is|kubernetes":                      "Kubernetes node already",
		"is|etcd-data":                       "holds etcd data",
		"wg0|1420":                           "wg0 interface already",
		"listening|udp/51820":                "udp/51820 is in use",
		"listening|tcp/6443":                 "tcp/6443 is in use",
		"listening|tcp/2379":                 "tcp/2379 is in use",
		"mesh-file|/etc/wireguard/wg0.key":   "wg0.key, and hk needs the name wg0",
		"runtime-data|/var/lib/containerd":   "data in /var/lib/containerd",
		"drop-in|/d/10-kubeadm.conf":         "10-kubeadm.conf would replace",
		"cni-config|/d/10-calico.conflist":   "10-calico.conflist in place of",
		"cni-config|/d/87-podman.conflist":   "",
		"filter|ufw":                         "",

		"unit|Id=containerd.service|ActiveState=active": "containerd of its own",
	} {
		t.Run(line, func(t *testing.T) {
			wantProblem(t, preflight(t, fit+line, Needs{Master: true, Etcd: true, Kubelet: true, MeshCNI: true}), want)
		})
	}
}

func TestPreflightAsksOnlyWhatTheRoleNeeds(t *testing.T) {
	small := fit + "machine|x86_64|1|1048576|20971520\nlistening|tcp/6443\n"
	wantProblem(t, preflight(t, small+"listening|tcp/2379", Needs{Kubelet: true}), "")
	for _, address := range []string{"127.0.0.1", "::1", "2001:db8::53", "0.0.0.0"} {
		unreachable := strings.Replace(fit, "192.0.2.53", address, 1)
		wantProblem(t, preflight(t, unreachable, Needs{Etcd: true}), "")
		wantProblem(t, preflight(t, unreachable, Needs{Kubelet: true}), "pods cannot reach")
	}

	legacy := strings.Replace(fit, "is|cgroup2\n", "", 1)
	wantProblem(t, preflight(t, legacy, Needs{Kubelet: true, KubernetesMinor: 34}), "")
	wantProblem(t, preflight(t, legacy, Needs{Kubelet: true, KubernetesMinor: 35}), "failCgroupV1: false")
	wantProblem(t, preflight(t, legacy, Needs{Kubelet: true, KubernetesMinor: 35, CgroupV1: true}), "")
	wantProblem(t, preflight(t, legacy, Needs{Etcd: true, KubernetesMinor: 35}), "")
}

func TestPreflightDoesNotTripOverHKsOwnWork(t *testing.T) {
	begun := fit + "applied|mesh|fingerprint|f|\nwg0|1420\nlistening|udp/51820\nroute|10.244.0.0/14 dev wg0\n"
	wantProblem(t, preflight(t, begun+"owner|ours", Needs{}), "")
	wantProblem(t, preflight(t, begun+"owner|theirs", Needs{}), "another hk cluster")
}

func TestPreflightListsEveryProblem(t *testing.T) {
	equal(t, len(preflight(t, strings.Replace(fit, "is|systemd\n", "", 1)+"os|debian|11\nclock|0\nis|kubernetes", Needs{})), 4)
}

func TestUnreachableNameserversMatterOnlyWithoutAResolvConfOfTheUsers(t *testing.T) {
	host := strings.Replace(fit, "192.0.2.53", "2001:db8::53", 1)
	equal(t, len(preflight(t, host, Needs{Kubelet: true})), 1)
	equal(t, len(preflight(t, host, Needs{Kubelet: true, OwnResolver: true})), 0)
}

func TestWhatMayBeHarmlessIsOnlyAWarning(t *testing.T) {
	for lines, want := range map[string]string{
		"":           "",
		"filter|ufw": "of its own (ufw)",
		"no-forwarding|/etc/sysctl.conf\nno-forwarding|/etc/sysctl.conf": "/etc/sysctl.conf turns forwarding off",
		"cni-config|/d/10-calico.conflist":                               "10-calico.conflist, and containerd uses the first",
	} {
		f, err := parseFacts(tabbed(fit+lines), time.Unix(1000, 0), time.Unix(1000, 0))
		equal(t, err, nil)
		wantProblem(t, f.Preflight(Needs{Kubelet: true}), "")
		wantProblem(t, f.Existing.Warnings(Needs{Kubelet: true}), want)
	}
}

func TestContainerdsDataIsTheOwnersOnlyOnTheirOwnHost(t *testing.T) {
	used := fit + "runtime-data|/var/lib/containerd"
	wantProblem(t, preflight(t, used, Needs{Etcd: true}), "")
	wantProblem(t, preflight(t, used, Needs{Etcd: true, Containerd: true}), "data in /var/lib/containerd")
	wantProblem(t, preflight(t, used, Needs{Kubelet: true, Ordered: true}), "")
}
