// Package all opens every cloud that hk knows. With its package config, it is the only list of them.
package all

import (
	"fmt"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud/all/config"
	"github.com/hk/hk/provisioner/cloud/hetzner"
	hetznerconfig "github.com/hk/hk/provisioner/cloud/hetzner/config"
	"github.com/hk/hk/provisioner/cloud/openstack"
	openstackconfig "github.com/hk/hk/provisioner/cloud/openstack/config"
	"github.com/hk/hk/provisioner/dns"
)

// Open binds a cloud to a cluster and its pools there. It sends no request.
func Open(settings provisioner.Cloud, env provisioner.Env, cluster provisioner.Cluster, pools provisioner.Pools) (provisioner.Provider, error) {
	switch settings := settings.(type) {
	case hetznerconfig.Config:
		token, err := env.Token()
		return hetzner.New(hetzner.AccountOf(env, token), cluster, settings, pools), err
	case openstackconfig.Config:
		account, err := openstack.AccountOf(env, settings)
		return openstack.New(account, cluster, settings, pools), err
	}
	return nil, fmt.Errorf("%T has no driver", settings)
}

// Credentials returns the operator's, in the form that the cloud's own controllers read from a Secret.
func Credentials(settings provisioner.Cloud, env provisioner.Env) (string, error) {
	switch settings := settings.(type) {
	case hetznerconfig.Config:
		token, err := env.Token()
		return token.Secret, err
	case openstackconfig.Config:
		return openstack.CloudConf(settings)
	}
	return "", fmt.Errorf("%T has no driver", settings)
}

// OpenDNS returns a zone in the cloud whose key is set. It sends no request.
func OpenDNS(keys config.CloudDNS, env provisioner.Env, zone string) (dns.Service, error) {
	if keys.Hetzner != nil {
		token, err := env.Token()
		return hetzner.NewZone(hetzner.AccountOf(env, token), zone), err
	}
	return nil, provisioner.Refusef("the zone %s is at a service that this hk does not know", zone)
}
