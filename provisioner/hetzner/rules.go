package hetzner

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

const (
	maxRules          = 50
	maxEffectiveRules = 500
	maxRuleSources    = 100
)

// opening is one source's way in. A set of them is the canonical form of a
// firewall: blind to order, grouping, repeats, descriptions and spelling.
type opening struct {
	protocol string
	from, to int
	source   netip.Prefix
}

type openings map[opening]bool

func (o opening) ports() string {
	if o.from == o.to {
		return strconv.Itoa(o.from)
	}
	return fmt.Sprintf("%d-%d", o.from, o.to)
}

func openingsOf(r provisioner.Rule) []opening {
	all := make([]opening, len(r.Sources))
	for i, source := range r.Sources {
		all[i] = opening{r.Protocol, r.FromPort, max(r.FromPort, r.ToPort), source.Masked()}
	}
	return all
}

// encodeRules drops repeats, and splits a rule that has too many sources.
func encodeRules(rules []provisioner.Rule) ([]hcloud.FirewallRule, error) {
	var encoded []hcloud.FirewallRule
	seen := openings{}
	for _, r := range rules {
		fresh := slices.DeleteFunc(openingsOf(r), func(o opening) bool {
			repeated := seen[o]
			seen[o] = true
			return repeated
		})
		for part := range slices.Chunk(fresh, maxRuleSources) {
			rule := hcloud.FirewallRule{Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocol(r.Protocol)}
			if r.Name != "" {
				rule.Description = &r.Name
			}
			if r.FromPort != 0 {
				rule.Port = new(part[0].ports())
			}
			for _, o := range part {
				address := o.source.Addr()
				rule.SourceIPs = append(rule.SourceIPs, net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(o.source.Bits(), address.BitLen())})
			}
			encoded = append(encoded, rule)
		}
	}
	if len(encoded) > maxRules || len(seen) > maxEffectiveRules {
		return nil, provisioner.Refusef("the cloud firewall would need %d rules with %d sources in all, and Hetzner allows %d and %d",
			len(encoded), len(seen), maxRules, maxEffectiveRules)
	}
	return encoded, nil
}

// decodeRules also reports whether the openings are all that the rules say.
func decodeRules(rules []hcloud.FirewallRule) (all openings, complete bool) {
	all, complete = openings{}, true
	for _, r := range rules {
		from, to, understood := decodePorts(r)
		if !understood || r.Direction != hcloud.FirewallRuleDirectionIn {
			complete = false
			continue
		}
		for _, network := range r.SourceIPs {
			source, err := netip.ParsePrefix(network.String())
			if err != nil {
				complete = false
				continue
			}
			all[opening{string(r.Protocol), from, to, source.Masked()}] = true
		}
	}
	return all, complete
}

func decodePorts(r hcloud.FirewallRule) (from, to int, understood bool) {
	if r.Protocol != hcloud.FirewallRuleProtocolTCP && r.Protocol != hcloud.FirewallRuleProtocolUDP {
		return 0, 0, true
	}
	if r.Port == nil || *r.Port == "any" {
		return 1, 65535, true
	}
	low, high, isRange := strings.Cut(*r.Port, "-")
	if !isRange {
		high = low
	}
	from, errFrom := strconv.Atoi(low)
	to, errTo := strconv.Atoi(high)
	return from, to, errFrom == nil && errTo == nil
}

func sameRules(have, want []hcloud.FirewallRule) bool {
	got, complete := decodeRules(have)
	wanted, _ := decodeRules(want)
	return complete && maps.Equal(got, wanted)
}

// ruleChanges names the first few openings that want would open or close.
func ruleChanges(have, want []hcloud.FirewallRule) string {
	got, _ := decodeRules(have)
	wanted, _ := decodeRules(want)
	var lines []string
	for verb, sets := range map[string][2]openings{"open": {wanted, got}, "close": {got, wanted}} {
		for o := range sets[0] {
			if !sets[1][o] {
				lines = append(lines, fmt.Sprintf("; %s %s %s from %s", verb, o.protocol, o.ports(), o.source))
			}
		}
	}
	const most = 6
	if slices.Sort(lines); len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("; and %d more", len(lines)-most))
	}
	return strings.Join(lines, "")
}

// blocked describes what of want the rules do not let in.
func blocked(have []hcloud.FirewallRule, want []provisioner.Rule) []string {
	open, _ := decodeRules(have)
	var missing []string
	for _, r := range want {
		var sources []string
		traffic := r.Protocol
		for _, o := range openingsOf(r) {
			if o.from != 0 {
				traffic = r.Protocol + " " + o.ports()
			}
			if !open.admit(o) {
				sources = append(sources, o.source.String())
			}
		}
		if len(sources) > 0 {
			missing = append(missing, strings.TrimSpace(fmt.Sprintf("%s %s from %s", r.Name, traffic, strings.Join(sources, ", "))))
		}
	}
	return missing
}

// admit reports whether the openings together let all of want in.
func (all openings) admit(want opening) bool {
	// Who may come in can only shrink just after the end of some opening's ports.
	ports := []int{want.from}
	for o := range all {
		if want.from <= o.to && o.to < want.to {
			ports = append(ports, o.to+1)
		}
	}
	for _, port := range ports {
		var sources []netip.Prefix
		for o := range all {
			if o.protocol == want.protocol && o.from <= port && port <= o.to {
				sources = append(sources, o.source)
			}
		}
		if !covers(sources, want.source) {
			return false
		}
	}
	return true
}

// covers reports whether every address of want is in one of the prefixes.
func covers(prefixes []netip.Prefix, want netip.Prefix) bool {
	inside := false
	for _, p := range prefixes {
		if p.Overlaps(want) {
			if p.Bits() <= want.Bits() {
				return true
			}
			inside = true
		}
	}
	if !inside {
		return false
	}
	upper := want.Addr().AsSlice()
	upper[want.Bits()/8] |= 0x80 >> (want.Bits() % 8)
	middle, _ := netip.AddrFromSlice(upper)
	return covers(prefixes, netip.PrefixFrom(want.Addr(), want.Bits()+1)) && covers(prefixes, netip.PrefixFrom(middle, want.Bits()+1))
}
