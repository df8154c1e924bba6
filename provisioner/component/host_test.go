package component

import (
	"encoding/json"
	"testing"

	"github.com/hk/hk/provisioner/node"
)

func TestSwapIsTurnedOffUnlessItIsWantedOrInUse(t *testing.T) {
	setting := func(field, value string) func(*Node) {
		return func(n *Node) { n.KubeletSettings = map[string]json.RawMessage{field: json.RawMessage(value)} }
	}
	joined := func(n *Node) { n.Facts.Is = map[node.Trait]bool{node.Joined: true} }
	for name, c := range map[string]struct {
		edit func(*Node)
		off  bool
	}{
		"a new node":          {func(*Node) {}, true},
		"joined without swap": {func(n *Node) { joined(n); n.Facts.Applied = map[string]*node.Record{SwapName: {}} }, true},
		"joined with swap":    {joined, false},
		"failSwapOn":          {setting("failSwapOn", "false"), false},
		"memorySwap":          {setting("memorySwap", `{"swapBehavior":"LimitedSwap"}`), false},
		"no kubelet":          {func(n *Node) { n.IsWorker, n.IsEtcd = false, true }, false},
	} {
		t.Run(name, func(t *testing.T) {
			n := worker()
			c.edit(&n)
			equal(t, len(n.Component(SwapName).Units) > 0, c.off)
		})
	}
}

func TestOnlyOrderedServersWithoutATimeDaemonGetOne(t *testing.T) {
	n := worker()
	equal(t, n.Component(ClockName).Packages, nil)
	n.IsOrdered = true
	equal(t, n.Component(ClockName).Packages, []string{"systemd-timesyncd"})
	n.Packages = []string{"chrony"}
	equal(t, n.Component(ClockName).Packages, nil)
	n.Packages, n.Facts.Is = nil, map[node.Trait]bool{node.OwnTimeDaemon: true}
	equal(t, n.Component(ClockName).Packages, nil)
}
