// Package config has Hetzner Cloud's keys in the cluster file.
package config

import (
	"cmp"
	"slices"

	"github.com/hk/hk/provisioner"
)

// Pool is the hetzner key of a pool in the cluster file.
type Pool struct {
	// Type is the server type, x86 or Arm. The default is the cheapest x86 one on sale.
	Type string `json:"type,omitempty"`
	// Types are tried in order, after Type.
	Types []string `json:"types,omitempty"`
	// Locations are the places that servers are spread over. The default is
	// those of fsn1, nbg1 and hel1 that sell the type.
	Locations []string `json:"locations,omitempty"`
	// Image is the name of a system image, or a snapshot's id. The default is debian-13.
	Image string `json:"image,omitempty"`
	// Private servers have no public address.
	Private bool `json:"private,omitempty"`
	// IPv6Only servers have no public IPv4 address.
	IPv6Only bool `json:"ipv6Only,omitempty"`
}

// Config is the top-level hetzner key of the cluster file.
type Config struct {
	// Firewall says who looks after the cloud firewall.
	Firewall Firewall `json:"firewall,omitzero"`
	// Network, if set, carries the mesh between the cluster's servers.
	Network *Network `json:"network,omitempty"`
}

// Who looks after a firewall or a network.
const (
	Managed = "managed"
	Check   = "check"
	Ignore  = "ignore"
)

const defaultRange = "10.0.0.0/16"

// Network is a private network.
type Network struct {
	// Mode is managed (the default: hk makes it, with Range), check (hk refuses
	// to go on unless the named one suits the cluster) or ignore.
	Mode  string `json:"mode,omitempty"`
	Name  string `json:"name,omitempty"`
	Range string `json:"range,omitempty"`
}

// Firewall lets the user bring a cloud firewall.
type Firewall struct {
	// Mode is managed (the default: hk makes and repairs it), check (hk refuses to
	// go on unless the named one lets the cluster's traffic in) or ignore.
	Mode string `json:"mode,omitempty"`
	// Name is the user's firewall, which new servers are put behind.
	Name string `json:"name,omitempty"`
}

// Addresses returns the range of a network that hk makes.
func (n Network) Addresses() string { return cmp.Or(n.Range, defaultRange) }

// Servers implements provisioner.Pool.
func (p *Pool) Servers() provisioner.Servers {
	return provisioner.Servers{Types: provisioner.JoinTypes(p.Type, p.Types), Image: p.Image, Locations: p.Locations, Private: p.Private, IPv6Only: p.IPv6Only}
}

// SetServers implements provisioner.Pool.
func (p *Pool) SetServers(s provisioner.Servers) {
	if p.Image, p.Locations, p.Private = s.Image, s.Locations, s.Private; !slices.Equal(s.Types, p.Servers().Types) {
		p.Type, p.Types = provisioner.SplitTypes(s.Types)
	}
}

// Traits implements provisioner.Cloud.
func (c Config) Traits() provisioner.Traits {
	traits := provisioner.Traits{Home: "fsn1", Image: "debian-13", IPv6: true, Priced: true, BilledByTheHour: true, VolumeLabel: "csi.hetzner.cloud/location"}
	if c.Network != nil {
		traits.PrivateNetwork, traits.MTU, traits.UsersNetwork = true, 1450, c.Network.Name
	}
	return traits
}

// Fixed implements provisioner.Cloud.
func (c Config) Fixed() []provisioner.Fixed {
	network := "none"
	if c.Network != nil {
		network = cmp.Or(c.Network.Name, c.Network.Addresses())
	}
	return []provisioner.Fixed{{Key: "network", Value: network, Reason: "servers join it as they are made, and the mesh's MTU comes from it"}}
}

// Docs implements provisioner.Cloud.
func (Config) Docs() map[string]provisioner.KeyDoc {
	return map[string]provisioner.KeyDoc{
		"pools[].hetzner":           {Meaning: "Orders the pool's servers from Hetzner Cloud. `{}` takes every default."},
		"pools[].hetzner.type":      {Meaning: "The server type, x86 or Arm.", Default: "the cheapest x86 type on sale with 2 CPUs and 4 GB"},
		"pools[].hetzner.types":     {Meaning: "Server types of one architecture, which hk [tries in order](providers.md#when-a-type-is-sold-out), after `type` if there is one."},
		"pools[].hetzner.locations": {Meaning: "The places that servers are spread over.", Default: "those of `fsn1`, `nbg1` and `hel1` that sell the type"},
		"pools[].hetzner.image":     {Meaning: "The name of a system image, or the id of a snapshot of yours.", Default: "`debian-13`"},
		"pools[].hetzner.private":   {Meaning: "Gives the servers [no public address](hetzner.md#a-private-network). Fixed.", Default: "`false`"},
		"pools[].hetzner.ipv6Only":  {Meaning: "Gives the servers [no public IPv4 address](network.md#nodes-without-ipv4), and saves its price. It needs `network.ipv6`. Fixed.", Default: "`false`"},
		"hetzner":                   {Meaning: "Settings for all of the cluster's Hetzner pools."},
		"dns.hetzner":               {Meaning: "`{}` says that the zone is in the Hetzner project of hk's token."},
		"hetzner.firewall":          {Meaning: "Who looks after the cloud firewall."},
		"hetzner.firewall.mode":     {Meaning: "`managed`: hk makes and repairs it. `check`: hk refuses to go on unless yours lets the cluster's traffic in. `ignore`: hk does neither.", Default: "`managed`", Choices: []string{Managed, Check, Ignore}},
		"hetzner.firewall.name":     {Meaning: "Your firewall, which new servers are put behind. Needed with `check`, and refused with `managed`."},
		"hetzner.network":           {Meaning: "A [private network](hetzner.md#a-private-network) beneath the mesh. `{}` takes every default. Fixed.", Default: "none"},
		"hetzner.network.mode":      {Meaning: "`managed`: hk makes it, and sets its route out. `check`: hk refuses to go on unless yours suits the cluster. `ignore`: hk does neither.", Default: "`managed`", Choices: []string{Managed, Check, Ignore}},
		"hetzner.network.name":      {Meaning: "Your network, which new servers join. Needed with `check` and `ignore`."},
		"hetzner.network.range":     {Meaning: "The range of a network that hk makes: private, and a /24 or larger.", Default: "`" + defaultRange + "`"},
	}
}
