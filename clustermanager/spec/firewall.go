package spec

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/hk/hk/provisioner"
)

// maxRuleName leaves room in an nftables comment, which holds 128 bytes.
const maxRuleName = 100

// Rules are the user's extra firewall rules, parsed. The cluster must be valid.
func (c Cluster) Rules() []provisioner.Rule {
	var rules []provisioner.Rule
	for _, r := range c.Firewall.Rules {
		var bad Problems
		if rule := bad.rule("", r); len(bad) == 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (ps *Problems) firewall(f Firewall) {
	names := unique{}
	for i, r := range f.Rules {
		at := keyPath("firewall.rules").index(i)
		ps.rule(at, r)
		ps.check(at.key("name"), names.claim(r.Name, at))
	}
}

func (ps *Problems) rule(at keyPath, r Rule) provisioner.Rule {
	switch {
	case r.Name == "":
		ps.check(at.key("name"), errRequired)
	case len(r.Name) > maxRuleName || !isLine(r.Name) || strings.ContainsFunc(r.Name, func(r rune) bool { return !unicode.IsPrint(r) }):
		ps.addf(at.key("name"), "%s must be at most %d bytes of printable text", quote(r.Name), maxRuleName)
	}
	rule := provisioner.Rule{Name: r.Name, Protocol: cmp.Or(r.Protocol, "tcp")}
	ps.check(at.key("protocol"), oneOf(rule.Protocol, "tcp", "udp"))

	var err error
	rule.FromPort, rule.ToPort, err = parsePorts(r.Port)
	ps.check(at.key("port"), err)

	from := r.From
	if len(from) == 0 {
		from = []string{"0.0.0.0/0", "::/0"}
	}
	rule.Sources = ps.sources(at.key("from"), from)
	return rule
}

func (ps *Problems) sources(at keyPath, list []string) []netip.Prefix {
	var sources []netip.Prefix
	for i, text := range list {
		source, err := parseSource(text)
		ps.check(at.index(i), err)
		if i < maxSources && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	if len(list) > maxSources {
		ps.addf(at, "has %d sources and the limit is %d", len(list), maxSources)
	}
	return sources
}

// maxSources is what one rule of a Hetzner firewall can hold.
const maxSources = 100

func parsePorts(text string) (from, to int, err error) {
	if text == "" {
		return 0, 0, errRequired
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, to = portNumber(first), portNumber(last)
	if from == 0 || to < from {
		return 0, 0, fmt.Errorf("%s is not a port from 1 to 65535, or a rising range such as 30000-32767", quote(text))
	}
	return from, to, nil
}

func parseSource(text string) (netip.Prefix, error) {
	if addr, ok := parseIP(text); ok {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	if p, err := netip.ParsePrefix(text); err == nil && !p.Addr().Is4In6() {
		return p.Masked(), nil
	}
	return netip.Prefix{}, fmt.Errorf("%s is not an address, or a range such as 192.0.2.0/24", quote(text))
}
