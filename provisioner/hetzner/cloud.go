package hetzner

import (
	"cmp"
	"os"

	"github.com/hk/hk/provisioner"
)

// AccountOf returns the account that an operator's token opens.
func AccountOf(env provisioner.Env, token string) Account {
	return Account{Token: token, Endpoint: os.Getenv("HCLOUD_ENDPOINT"), Version: env.Version, Client: env.Client}
}

// Open implements provisioner.Cloud.
func (c Config) Open(env provisioner.Env, cluster provisioner.Cluster, pools provisioner.Pools) (provisioner.Provider, error) {
	token, err := env.Token()
	if err != nil {
		return nil, err
	}
	if env.Lenient && c.Firewall.Mode == modeCheck {
		c.Firewall.Mode = modeIgnore
	}
	return New(AccountOf(env, token), cluster, c, provisioner.PoolsAs[Pool](pools)), nil
}

// Server implements provisioner.Pool.
func (p Pool) Server() (serverType, image string, locations []string) {
	return p.Type, p.Image, p.Locations
}

// Fixed implements provisioner.Cloud.
func (c Config) Fixed() []provisioner.Fixed {
	network := "none"
	if c.Network != nil {
		network = cmp.Or(c.Network.Name, c.Network.Range, DefaultRange)
	}
	return []provisioner.Fixed{{Key: "network", Value: network, Reason: "servers join it as they are made, and the mesh's MTU comes from it"}}
}

// Docs implements provisioner.Cloud.
func (Config) Docs() map[string]provisioner.KeyDoc {
	return map[string]provisioner.KeyDoc{
		"pools[].hetzner":           {Meaning: "Orders the pool's servers from Hetzner Cloud. `{}` takes every default."},
		"pools[].hetzner.type":      {Meaning: "The server type, x86 or Arm.", Default: "the cheapest x86 type on sale with 2 CPUs and 4 GB"},
		"pools[].hetzner.locations": {Meaning: "The places that servers are spread over.", Default: "those of `fsn1`, `nbg1` and `hel1` that sell the type"},
		"pools[].hetzner.image":     {Meaning: "The name of a system image.", Default: "`debian-13`"},
		"pools[].hetzner.private":   {Meaning: "Gives the servers [no public address](hetzner.md#a-private-network). Fixed.", Default: "`false`"},
		"hetzner":                   {Meaning: "Settings for all of the cluster's Hetzner pools."},
		"hetzner.firewall":          {Meaning: "Who looks after the cloud firewall."},
		"hetzner.firewall.mode":     {Meaning: "`managed`: hk makes and repairs it. `check`: hk refuses to go on unless yours lets the cluster's traffic in. `ignore`: hk does neither.", Default: "`managed`", Choices: []string{"managed", "check", "ignore"}},
		"hetzner.firewall.name":     {Meaning: "Your firewall, which new servers are put behind. Needed with `check`, and refused with `managed`."},
		"hetzner.network":           {Meaning: "A [private network](hetzner.md#a-private-network) beneath the mesh. `{}` takes every default. Fixed.", Default: "none"},
		"hetzner.network.mode":      {Meaning: "`managed`: hk makes it, and sets its route out. `check`: hk refuses to go on unless yours suits the cluster. `ignore`: hk does neither.", Default: "`managed`", Choices: []string{"managed", "check", "ignore"}},
		"hetzner.network.name":      {Meaning: "Your network, which new servers join. Needed with `check` and `ignore`."},
		"hetzner.network.range":     {Meaning: "The range of a network that hk makes: private, and a /24 or larger.", Default: "`" + DefaultRange + "`"},
	}
}
