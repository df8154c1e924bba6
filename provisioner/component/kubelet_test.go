package component

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/node"
)

func TestTheKubeletStartsWhateverItsHostHas(t *testing.T) {
	// Every joining kubelet gets the first master's settings, and the kubelet's own default is true.
	shared := document[struct{ FailSwapOn *bool }](t, fileOf(t, master(), "/kubeadm.yaml").Content, "KubeletConfiguration")
	equal(t, shared.FailSwapOn, new(false))

	n := worker()
	equal(t, strings.Contains(string(fileOf(t, n, "/kubelet.service").Content), " --hostname-override=w1 "), true)
	for resolved, want := range map[bool]string{false: "/etc/resolv.conf", true: "/run/systemd/resolve/resolv.conf"} {
		n.Facts = &node.Facts{Is: map[node.Trait]bool{node.Resolved: resolved}}
		equal(t, document[struct{ ResolvConf string }](t, fileOf(t, n, "/kubelet/50-hk.conf").Content, "KubeletConfiguration").ResolvConf, want)
	}
}

func TestPodsGetAtMostThreeNameserversThatTheyCanReach(t *testing.T) {
	n := worker()
	n.Facts.Resolver = []string{"search example.com"}
	for _, address := range []string{"2001:db8::1", "192.0.2.1", "127.0.0.1", "192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"} {
		n.Facts.Nameservers = append(n.Facts.Nameservers, netip.MustParseAddr(address))
	}
	path := document[struct{ ResolvConf string }](t, fileOf(t, n, "/kubelet/50-hk.conf").Content, "KubeletConfiguration").ResolvConf
	equal(t, string(fileOf(t, n, path).Content), "nameserver 192.0.2.1\nnameserver 192.0.2.2\nnameserver 192.0.2.3\nsearch example.com\n")

	// A kubelet that runs is not restarted for that alone.
	n.Facts.Is = map[node.Trait]bool{node.Joined: true}
	n.Facts.Files = map[string]node.FileFact{"/usr/local/bin/kubelet": {Link: n.Versions.Kube("kubelet", n.Arch).Folder() + "/kubelet"}}
	equal(t, n.podResolver().Path, "/etc/resolv.conf")
	upgraded := n
	upgraded.Versions.Kubernetes = "1.37.3"
	equal(t, upgraded.podResolver().Path, path)
	n.Facts.Applied = map[string]*node.Record{KubeletName: {Files: []string{path}}}
	equal(t, n.podResolver().Path, path)
}

func TestKubeadmOverlooksCgroupV1OnlyWhereItMustAndMay(t *testing.T) {
	for _, c := range []struct {
		kubernetes, failCgroupV1 string
		v2                       bool
		want                     string
	}{
		{"1.37.3", "false", false, "yes"},
		{"1.37.3", "false", true, ""},
		{"1.37.3", "true", false, ""},
		{"1.34.3", "false", false, ""},
	} {
		n := worker()
		n.Versions.Kubernetes, n.Facts.Is = c.kubernetes, map[node.Trait]bool{node.CgroupV2: c.v2}
		n.KubeletSettings = map[string]json.RawMessage{"failCgroupV1": json.RawMessage(c.failCgroupV1)}
		equal(t, n.kubeadmVars()["cgroup_v1"], c.want)
	}
}
