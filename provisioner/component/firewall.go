package component

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
	"github.com/hk/hk/wireguard"
)

// Exposed returns what answers from outside, before the user's own rules.
func Exposed(sshPorts []int, api bool) []provisioner.Rule {
	everywhere := []netip.Prefix{
		netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0),
	}
	open := func(name, protocol string, port int) provisioner.Rule {
		return provisioner.Rule{Name: name, Protocol: protocol, FromPort: port, ToPort: port, Sources: everywhere}
	}
	rules := []provisioner.Rule{open("WireGuard", "udp", wireguard.Port)}
	for _, port := range sshPorts {
		rules = append(rules, open("SSH", "tcp", port))
	}
	if api {
		rules = append(rules, open("Kubernetes API", "tcp", APIPort))
	}
	return rules
}

// firewall is hk's own nftables table. It never touches another.
func (n Node) firewall() node.Component {
	var accepts []string
	for _, rule := range slices.Concat(Exposed(n.SSHPorts, n.IsMaster), n.Rules) {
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
		Packages: []string{"nftables"},
		Files:    []node.File{{Path: "/etc/hk/firewall.nft", Content: table}, unitFile("hk-firewall.service")},
		Units:    []string{"hk-firewall.service"},
		Activate: scripts.ActivateReload,
	}
	if !n.Facts.Is[node.FirewallIntact] {
		c.Faults = []string{"the nftables table hk was changed or removed"}
	}
	return c
}
