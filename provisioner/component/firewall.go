package component

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
	"github.com/hk/hk/wireguard"
)

// Exposure is who reaches SSH and the API from outside.
type Exposure struct{ SSH, API []netip.Prefix }

// Rules returns what answers from outside, before the user's own rules.
func (e Exposure) Rules(sshPorts []int, api bool) []provisioner.Rule {
	var rules []provisioner.Rule
	open := func(name, protocol string, port int, sources []netip.Prefix) {
		if len(sources) > 0 {
			rules = append(rules, provisioner.Rule{Name: name, Protocol: protocol, FromPort: port, ToPort: port, Sources: sources})
		}
	}
	open("WireGuard", "udp", wireguard.Port, []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)})
	for _, port := range sshPorts {
		open("SSH", "tcp", port, e.SSH)
	}
	if api {
		open("Kubernetes API", "tcp", APIPort, e.API)
	}
	return rules
}

// FirewallTrial returns the script that loads the node's table, without saving
// it. The saved one is back after a reboot, or when the time is up.
func (n Node) FirewallTrial(limit time.Duration) node.Script {
	return node.Script{Text: scripts.Trial, Vars: map[string]string{"table": string(n.firewall().Files[0].Content), "seconds": fmt.Sprint(int(limit.Seconds()))}}
}

// firewall is hk's own nftables table. It never touches another.
func (n Node) firewall() node.Component {
	rules := slices.Concat(n.Exposure.Rules(n.SSHPorts, n.IsMaster), n.Rules)
	if n.IsMaster || n.IsWorker {
		rules = append(rules, n.BalancerRules...)
	}
	var accepts []string
	for _, rule := range rules {
		ports := fmt.Sprint(rule.FromPort)
		if rule.ToPort != rule.FromPort {
			ports += fmt.Sprint("-", rule.ToPort)
		}
		for _, source := range rule.Sources {
			family := "ip6"
			if source.Addr().Is4() {
				family = "ip"
			}
			accepts = append(accepts, fmt.Sprintf("%s saddr %s %s dport %s accept", family, source, rule.Protocol, ports))
		}
	}
	table := render("firewall.nft", struct {
		Node
		Accepts []string
	}{n, accepts})

	c := node.Component{
		Name:     FirewallName,
		Packages: n.packages().Firewall,
		Files: []node.File{
			{Path: "/etc/hk/firewall.nft", Content: table}, unitFile("hk-firewall.service"),
			unitFile("hk-firewall-check.service"), unitFile("hk-firewall-check.timer"),
		},
		Units:    []string{"hk-firewall.service", "hk-firewall-check.timer"},
		Activate: scripts.ActivateReload,
	}
	if !n.Facts.Is[node.FirewallIntact] {
		c.Faults = []string{firewallLost}
	}
	return c
}
