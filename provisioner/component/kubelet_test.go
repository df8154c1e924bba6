package component

import (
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
