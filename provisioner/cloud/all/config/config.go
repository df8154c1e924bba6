// Package config lists every cloud's keys in the cluster file. It imports no SDK.
package config

import (
	hetzner "github.com/hk/hk/provisioner/cloud/hetzner/config"
	openstack "github.com/hk/hk/provisioner/cloud/openstack/config"
)

// Clouds has the top-level keys. Each is a provisioner.Cloud.
type Clouds struct {
	Hetzner   hetzner.Config   `json:"hetzner,omitzero"`
	OpenStack openstack.Config `json:"openstack,omitzero"`
}

// CloudPool has the keys of the same names in a pool. Each is a provisioner.Pool.
type CloudPool struct {
	Hetzner   *hetzner.Pool   `json:"hetzner,omitempty"`
	OpenStack *openstack.Pool `json:"openstack,omitempty"`
}

// CloudDNS has the keys under dns. A cloud's DNS takes that cloud's credentials.
type CloudDNS struct {
	Hetzner *struct{} `json:"hetzner,omitempty"`
}

// Default is the cloud of a cluster that is made from flags, and of the token in an hk context.
const Default = "hetzner"

// DefaultPool returns a pool there, which takes every default.
func DefaultPool() CloudPool { return CloudPool{Hetzner: &hetzner.Pool{}} }
