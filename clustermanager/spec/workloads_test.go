package spec

import (
	"fmt"
	"testing"
)

func TestKeysForWorkloads(t *testing.T) {
	judge(t, base+"%s", []verdict{
		{"network: {policy: off}\nstorage: {local: false}\nmetrics: {server: ON, controlPlane: true}", ""},
		{"network: {policy: strict}", "network.policy: expected on or off"},
		{"storage: {local: [on]}", "storage.local: expected on or off"},
		{"network: {policy: off}\naddons: [{name: kube-network-policies}]", "network.policy: is off, and yet"},
		{"network: {ipv6: true, mtu: 1280}", ""},
		{"network: {ipv6: true, mtu: 1279}", "network.mtu: must be at least 1280"},
		{"network: {ipv6: true, cni: flannel}", "network.ipv6: needs network.cni"},
		{"etcd: {flags: {quota-backend-bytes: 8000000000}}", ""},
		{"etcd: {flags: {--snapshot-count: 1}}", "without its dashes"},
		{"etcd: {flags: {force-new-cluster: true}}", "is set by hk"},
		{"etcd: {flags: {peer-client-cert-auth: false}}", "is set by hk"},
		{"kubernetes: {kubeProxy: {disabled: true}}", "needs a pod network that serves Services"},
		{"kubernetes: {kubeProxy: {disabled: true}}\nnetwork: {cni: cilium}", ""},
		{"kubernetes: {coreDNS: {corefile: Corefile}}", "lacks the plugin kubernetes"},
		{"nodes: {runtimes: [{name: gvisor, type: io.containerd.runsc.v1}, {name: nvidia, binary: /usr/bin/nvidia-container-runtime}]}", ""},
		{"nodes: {runtimes: [{name: gvisor}]}", "needs either a type"},
		{"nodes: {runtimes: [{name: crun, binary: crun}]}", "is not an absolute path"},
		{"backups: {schedule: daily, volumes: true}", "needs backups.schedule and backups.s3"},
	})
}

func TestServersWithoutIPv4(t *testing.T) {
	judge(t, header+"pools: [{name: m, roles: [master], count: 1, hetzner: {ipv6Only: true}}]\n%s", []verdict{
		{"network: {ipv6: true}", ""},
		{"network: {}", "ipv6Only: needs network.ipv6"},
		{"network: {ipv6: true}\napi: {loadBalancer: {}}\nhetzner: {network: {}}", ""},
		{"network: {ipv6: true}\napi: {loadBalancer: {}}", "reaches only cloud servers that have an IPv4 address"},
	})
}

// They are not stored, so a running cluster depends on them for as long as it lives.
func TestTheIPv6RangesOfANameNeverChange(t *testing.T) {
	r := Cluster{Name: "dual", Network: Network{IPv6: true}}.Ranges()
	if got := fmt.Sprint(r.Mesh6, r.Pods6, r.Services6); got != "fd02:34f6:450f::/64 fd2d:21ca:366d::/48 fdd0:d178:bbdc::/112" {
		t.Error(got)
	}
}
