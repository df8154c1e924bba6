package component

import (
	"encoding/json"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

// matches returns the first group of each match in a file, sorted.
func matches(file node.File, pattern string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(file.Content), -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return found
}

func TestFirewallOpensOnlyWhatTheNodeServes(t *testing.T) {
	open := func(n Node, sources string) string {
		return strings.Join(matches(fileOf(t, n, "/firewall.nft"), `(?m)^\s*`+sources+` (\w+ dport \S+) accept$`), ", ")
	}
	everywhere := []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	m, n := master(), worker()
	equal(t, open(m, "ip6? saddr \\S+"), "udp dport 51820, udp dport 51820")
	m.Exposure, n.Exposure, n.SSHPorts = Exposure{everywhere, everywhere}, Exposure{everywhere, everywhere}, []int{2222}
	n.Rules = []provisioner.Rule{{Name: awkward, Protocol: "udp", FromPort: 30000, ToPort: 32767, Sources: []netip.Prefix{netip.MustParsePrefix("2001:db8::/32")}}}
	for _, anywhere := range []string{"ip saddr 0.0.0.0/0", "ip6 saddr ::/0"} {
		equal(t, open(m, anywhere), "tcp dport 22, tcp dport 6443, udp dport 51820")
		equal(t, open(n, anywhere), "tcp dport 2222, udp dport 51820")
	}
	equal(t, open(n, "ip6 saddr 2001:db8::/32"), "udp dport 30000-32767")
	equal(t, matches(fileOf(t, n, "/firewall.nft"), `(größe|flush ruleset)`), nil)
}

func TestBalancerKnowsEveryMasterByItsMeshAddress(t *testing.T) {
	servers := matches(fileOf(t, worker(), "/haproxy.cfg"), `(?m)^\s*server (\S+ \S+)`)
	equal(t, slices.Compact(servers), []string{"m1 10.240.0.1:6443", "m2 10.240.0.2:6443", "m3 10.240.0.3:6443"})
}

func TestPodsGetTheNodesRangeAndTheMeshsMTU(t *testing.T) {
	var config struct {
		Plugins []struct {
			MTU  int
			IPAM struct{ Subnet string }
		}
	}
	equal(t, json.Unmarshal(fileOf(t, worker(), ".conflist").Content, &config), nil)
	equal(t, config.Plugins[0].MTU, 1420)
	equal(t, config.Plugins[0].IPAM.Subnet, "10.244.8.0/24")
	wg0 := fileOf(t, worker(), "/wg0.conf")
	equal(t, matches(wg0, `(?m)^(?:Address|MTU) = (.*)`), []string{"10.240.0.9/16", "1420"})
	equal(t, matches(wg0, `ip route replace (\S+)`), []string{"10.244.0.0/14", "10.96.0.0/12"})
}

func TestMeshDrift(t *testing.T) {
	n := worker()
	equal(t, n.Component(MeshName).Faults, []string{"wg0 does not exist"})
	equal(t, slices.Contains(n.Component(MeshName).Packages, "wireguard-go"), true)

	n.Facts = &node.Facts{
		Is: map[node.Trait]bool{node.KernelWireGuard: true}, MeshKey: "k", Mesh: &node.Mesh{MTU: 1420, Key: "k"},
		Routes: []node.Route{{To: n.Mesh, Device: "wg0"}, {To: n.Pods, Device: "wg0"}, {To: n.Services, Device: "wg0"}},
	}
	equal(t, n.Component(MeshName).Faults, nil)
	equal(t, slices.Contains(n.Component(MeshName).Packages, "wireguard-go"), false)

	n.Facts.Mesh, n.Facts.Routes[1].Device = &node.Mesh{MTU: 1300, Key: "other"}, "eth0"
	equal(t, n.Component(MeshName).Faults, []string{"wg0 has an MTU of 1300", "wg0 does not use the node's key", "the route to 10.244.0.0/14 is missing"})
}
