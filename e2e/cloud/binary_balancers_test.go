package cloud

import (
	"fmt"
	"net"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/e2e/lab/hetznerapi"
)

const (
	infrastructure = " -f cluster.yaml --phase infrastructure --yes"
	lone           = "pools: [{name: master, roles: [master], count: 1, hetzner: {}}]"
	hidden         = "pools: [{name: master, roles: [master], count: 1, hetzner: {private: true}}, {name: gate, roles: [bastion], count: 1, hetzner: {}}]"
)

func (o *operator) describe(keys ...string) {
	text := "apiVersion: hk/v1\nkind: Cluster\nname: shop\n"
	for _, key := range keys {
		text += key + "\n"
	}
	o.write("cluster.yaml", []byte(text))
}

func (o *operator) onlyBalancer() *hcloud.LoadBalancer {
	o.t.Helper()
	all, err := o.console.LoadBalancer.All(o.t.Context())
	if o.must(err); len(all) != 1 {
		o.t.Fatalf("there are %d load balancers", len(all))
	}
	return all[0]
}

func TestAKeptBalancerGoesToTheNextCluster(t *testing.T) {
	o := newOperator(t)
	o.describe(lone, "hetzner: {network: {}}", "ingress: {loadBalancer: {keep: true}}")
	for _, path := range []string{"/load_balancers", "/networks"} {
		o.inject(hetznerapi.Fault{Request: "POST " + path, Lose: true, Times: 1})
	}
	_, said := o.hk(0, "cluster create"+infrastructure)
	o.mentions(said, "lb11 for ingress in fsn1, 5.39 EUR", "8.88 EUR")
	first := o.onlyBalancer()
	o.equal("listeners, and targets by private address", fmt.Sprint(len(first.Services), len(first.Targets[0].Targets), first.Targets[0].UsePrivateIP), "2 1 true")

	_, said = o.hk(0, "cluster delete shop --yes")
	o.mentions(said, "is kept", "still billed")
	o.equal("its targets", len(o.onlyBalancer().Targets), 0)
	o.equal("what else is left", census(o.cloud), "[]")

	o.describe(lone, "ingress: {loadBalancer: {type: lb21, listeners: [{port: 25, nodePort: 30025}]}}")
	o.hk(0, "cluster create"+infrastructure)
	next := o.onlyBalancer()
	o.equal("the balancer", fmt.Sprintln(next.ID, next.LoadBalancerType.Name, len(next.Services), next.Services[0].ListenPort), fmt.Sprintln(first.ID, "lb21", 1, 25))
	host, _ := o.hosts.Machine("shop-master-01")
	o.mentions(fmt.Sprint(host.Inbound), fmt.Sprintf("30025 [%s/32]", next.PublicNet.IPv4.IP))
	o.hk(0, "cluster delete shop --yes")
	all, err := o.console.LoadBalancer.All(t.Context())
	o.must(err)
	o.equal("balancers", len(all), 0)
}

func TestAnApplyTellsTheAddressOfANewBalancer(t *testing.T) {
	o := newOperator(t)
	o.describe(lone)
	o.hk(0, "cluster create"+infrastructure)
	o.describe(lone, "ingress: {loadBalancer: {}}")
	out, _ := o.hk(0, "cluster apply"+infrastructure)
	o.mentions(out, "The ingress load balancer is at "+o.onlyBalancer().PublicNet.IPv4.IP.String())
}

func TestBalancersAndNetworksThatCannotBe(t *testing.T) {
	o := newOperator(t)
	_, addresses, _ := net.ParseCIDR("10.9.0.0/16")
	_, _, err := o.console.Network.Create(t.Context(), hcloud.NetworkCreateOpts{
		Name: "office", IPRange: addresses, Subnets: []hcloud.NetworkSubnet{{Type: "cloud", IPRange: addresses, NetworkZone: "eu-central"}},
	})
	o.must(err)
	for want, keys := range map[string][]string{
		"the types are: lb11, lb21":        {lone, "api: {loadBalancer: {type: lb99}}"},
		"in ash cannot reach":              {lone, "api: {loadBalancer: {location: ash}}", "hetzner: {network: {}}"},
		"in hil cannot reach":              {lone, "api: {loadBalancer: {location: hil}}"},
		"would have 101":                   {"pools: [{name: master, roles: [master], count: 1, hetzner: {}}, {name: worker, roles: [worker], count: 99, hetzner: {}}]", "hetzner: {network: {}}", "api: {loadBalancer: {}}"},
		"would open the API":               {lone, "api: {loadBalancer: {}}", "access: {mode: mesh}"},
		"needs hetzner.network":            {"pools: [{name: master, roles: [master], count: 1, hetzner: {private: true}}]"},
		"only role of a public cloud":      {"pools: [{name: master, roles: [master, bastion], count: 1, hetzner: {}}]", "hetzner: {network: {}}"},
		"overlaps network.services":        {lone, "hetzner: {network: {range: 10.96.0.0/16}}"},
		"would span eu-central, us-east":   {"pools: [{name: master, roles: [master], count: 1, hetzner: {type: ccx13, locations: [fsn1, ash]}}]", "hetzner: {network: {}}"},
		`no network named "home"`:          {lone, "hetzner: {network: {mode: ignore, name: home}}"},
		"office has no route to 0.0.0.0/0": {hidden, "hetzner: {network: {mode: check, name: office}}"},
	} {
		o.describe(keys...)
		o.stops("cluster create -f cluster.yaml", want)
	}

	o.describe(hidden, "hetzner: {network: {mode: ignore, name: office}}")
	o.hk(0, "cluster create"+infrastructure)
	host, _ := o.hosts.Machine("shop-master-01")
	o.equal("the master", fmt.Sprint(host.Host.Hidden, host.Host.Private.Masked()), "true 10.9.0.0/16")
	o.hk(0, "cluster delete shop --yes")
	o.equal("what is left", census(o.cloud), "[office]")
}
