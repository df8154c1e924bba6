// Package hetzner orders machines from Hetzner Cloud.
package hetzner

import (
	"net/http"
)

// Pool is the hetzner key of a pool in the cluster file.
type Pool struct {
	// Type is the server type, x86 or Arm. The default is the cheapest x86 one on sale.
	Type string `json:"type,omitempty"`
	// Locations are the places that servers are spread over. The default is
	// those of fsn1, nbg1 and hel1 that sell the type.
	Locations []string `json:"locations,omitempty"`
	// Image is the name of a system image. The default is debian-13.
	Image string `json:"image,omitempty"`
	// Private servers have no public address.
	Private bool `json:"private,omitempty"`
}

// Config is the top-level hetzner key of the cluster file.
type Config struct {
	// Firewall says who looks after the cloud firewall.
	Firewall Firewall `json:"firewall,omitzero"`
	// Network, if set, carries the mesh between the cluster's servers.
	Network *Network `json:"network,omitempty"`
}

// NetworkMTU is that of every private network.
const NetworkMTU = 1450

// DefaultRange is that of a private network that hk makes.
const DefaultRange = "10.0.0.0/16"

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

// Account is how to reach one project.
type Account struct {
	Token string
	// Endpoint is empty for the real API.
	Endpoint string
	// Version is hk's, for the user agent.
	Version string
	// Client, if set, is from provisioner.NewClient.
	Client *http.Client
}
