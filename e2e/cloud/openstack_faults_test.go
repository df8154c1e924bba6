package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"github.com/hk/hk/e2e/lab/openstackapi"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud/openstack"
	openstackconfig "github.com/hk/hk/provisioner/cloud/openstack/config"
)

// balanced builds masters behind the API's load balancer.
func (s *stack) balanced(masters int) []provisioner.Machine {
	s.t.Helper()
	s.cluster.Balancers = []provisioner.BalancerOrder{{Purpose: provisioner.ForAPI, Pools: []string{"master"}, Listeners: []provisioner.Listener{{Port: 6443, Target: 6443, ReadyPath: "/readyz"}}}}
	machines := s.build(s.orders("master", masters))
	s.balance()
	return machines
}

func (s *stack) balance() []provisioner.Balancer {
	s.t.Helper()
	balancers, err := s.open(s.cluster, nil).Balance(s.t.Context())
	s.must(err)
	return balancers
}

func (s *stack) count(kind string) int {
	return len(slices.DeleteFunc(s.census(), func(line string) bool { return !strings.HasPrefix(line, kind+" ") }))
}

func TestOpenStackWithdrawsAServerThatIsBusyOrInError(t *testing.T) {
	s := newStack(newCloud(t))
	ctx, machines := t.Context(), s.balanced(3)
	p := s.open(s.cluster, nil)
	s.must(errors.Join(p.PowerCycle(ctx, machines[0].ID), p.Withdraw(ctx, machines[0].ID)))
	s.must(errors.Join(s.lab.Break(ctx, machines[1].Node), p.Withdraw(ctx, machines[1].ID)))
	s.equal("members", s.count("member"), 1)
	withdrawn := func() []bool {
		return each(s.observe().Machines, func(m provisioner.Machine) bool { return m.Withdrawn })
	}
	s.equal("withdrawn", len(slices.DeleteFunc(withdrawn(), func(is bool) bool { return !is })), 2)
	s.must(errors.Join(p.Reinstate(ctx, machines[0].ID, "master"), p.Reinstate(ctx, machines[1].ID, "master")))
	s.equal("withdrawn, and members, afterwards", []any{withdrawn(), s.count("member")}, "[[false false false] 3]")
}

func TestOpenStackPassesAZoneThatIsBroken(t *testing.T) {
	s := newStack(newCloud(t))
	s.must(s.lab.TakeDown(t.Context(), "az1"))
	orders := s.orders("master", 2)
	s.equal("the zone", s.build(orders[:1])[0].Location, "az2")
	orders[1].Location = "az1"
	s.fails(s.create(s.prepared(orders[1:]), orders[1:]).errs[0], "Failed to allocate the network")
}

func TestAReplacementNeedsOneLocationUnlessItIsHeld(t *testing.T) {
	s := newStack(newCloud(t))
	s.pools["master"] = &openstackconfig.Pool{Flavor: "m1.small", Image: "debian-13", Zones: []string{"az1", "gone"}}
	quote := func(location string, movable bool) string {
		orders := s.orders("master", 1)
		orders[0].Location, orders[0].Movable = location, movable
		quotes, err := s.open(s.cluster, nil).Quote(t.Context(), orders)
		if err != nil {
			return err.Error()
		}
		return quotes[0].Location
	}
	s.equal("the zones", []string{quote("az1", true), quote("az1", false), quote("gone", true)}, "[az1 az1 az1]")
	s.mentions(quote("gone", false), "has to be in the availability zone gone")
	s.mentions(quote("", true), `no availability zone "gone"`)
}

func TestAFailingOctaviaStopsOnlyClustersWithALoadBalancer(t *testing.T) {
	s := newStack(newCloud(t))
	s.must(s.lab.TakeDown(t.Context(), "load-balancer"))
	m := s.build(s.orders("master", 1))[0]
	p := s.open(s.cluster, nil)
	_, err := p.Leftovers(t.Context(), []string{m.ID})
	s.must(errors.Join(err, p.Delete(t.Context(), m.ID), p.Destroy(t.Context()), s.lab.Reset(t.Context())))

	// One that has left the file is still found, and its absence is never assumed.
	s.balanced(1)
	s.cluster.Balancers = nil
	s.equal("the balancer goes", s.observe().Balancing[0].Removes, true)
	s.must(s.lab.TakeDown(t.Context(), "load-balancer"))
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	s.inFakeTime(func(c *cloud) {
		_, err := s.open(s.cluster, client).Observe(c.t.Context(), nil)
		c.fails(err, "Octavia", "gave up")
	})
}

func TestOpenStackMakesAListenerInErrorAgain(t *testing.T) {
	s := newStack(newCloud(t))
	s.balanced(1)
	s.must(s.lab.Break(t.Context(), "6443"))
	s.mentions(fmt.Sprint(s.observe().Balancing), "listener on port 6443, which is in ERROR")
	s.balance()
	s.equal("changes, listeners and members", []int{len(s.observe().Balancing), s.count("listener"), s.count("member")}, []int{0, 1, 1})
}

func TestOpenStackWithOVN(t *testing.T) {
	s := newStack(newCloud(t))
	s.config.LoadBalancerProvider = openstackconfig.OVN
	s.balanced(1)
	s.equal("its source and its health checks", []any{s.balance()[0].Source, s.count("healthmonitor")}, []any{"0.0.0.0/0", 1})
}

func TestOpenStackNameServersCanChange(t *testing.T) {
	s := newStack(newCloud(t))
	s.prepared(s.orders("master", 1))
	s.config.Network.Nameservers = []string{"192.0.2.53"}
	s.equal("drift", s.observe().Drift, "[the subnet lacks the name servers 192.0.2.53]")
	s.must(s.open(s.cluster, nil).Prepare(t.Context(), nil))
	subnet, err := subnets.Get(t.Context(), s.neutron(), s.id("subnet")).Extract()
	s.must(err)
	s.equal("name servers", subnet.DNSNameservers, "[192.0.2.53]")
}

// The lab also has a community image that is called debian-13, which must not make that name ambiguous.
func TestOpenStackFindsCommunityAndHiddenImages(t *testing.T) {
	s := newStack(newCloud(t))
	s.pools["master"] = &openstackconfig.Pool{Flavor: "m1.small", Image: "shared-by-others"}
	_, err := s.open(s.cluster, nil).Quote(t.Context(), s.orders("master", 1))
	s.refused(err, `there is no image "shared-by-others"`)
	for i, image := range []string{"last-month", "1a6e0000-0000-4000-8000-000000000005", "debian-13"} {
		s.pools["master"] = &openstackconfig.Pool{Flavor: "m1.small", Image: image}
		s.equal("the image", s.build(s.orders("master", 4)[i : i+1])[0].Image, image)
	}
}

func TestOpenStackPrivateServersHaveNoFloatingIP(t *testing.T) {
	s := newStack(newCloud(t))
	s.cluster.Firewall = s.cluster.Firewall[1:]
	s.pools["master"] = &openstackconfig.Pool{Flavor: "m1.small", Image: "debian-13", Private: true}
	m := s.build(s.orders("master", 1))[0]
	s.equal("its addresses, floating IPs and drift", []any{m.Address.IsValid(), m.Private.IsValid(), s.count("floatingip"), s.observe().Drift}, "[false true 0 []]")
	s.pools = nil
	s.equal("for a caller without the spec", s.observe().Machines[0], m)
}

func TestHKReadsCloudsYAMLAsTheOpenStackCommandDoes(t *testing.T) {
	const password = "username: " + openstackapi.Username + ", password: " + openstackapi.Password + ", project_name: " + openstackapi.Project + ", user_domain_name: Default, project_domain_id: default"
	const stale = ", application_credential_id: old, application_credential_secret: canary-old"
	for name, c := range map[string]struct{ entry, secure, refusal string }{
		"the first of its regions": {entry: "regions: [moon, " + openstackapi.Region + "], auth: {auth_url: URL, " + password + "}", refusal: `none in the region "moon"`},
		"a region's own values":    {entry: "regions: [{name: " + openstackapi.Region + ", values: {auth: {auth_url: URL}}}], auth: {" + password + "}"},
		"auth_type picks one":      {entry: "auth_type: password, auth: {auth_url: URL, " + password + stale + "}"},
		"secure.yaml":              {entry: "auth: {auth_url: URL, password: canary-wrong}", secure: "auth: {" + password + "}"},
		"another auth_type":        {entry: "auth_type: v3oidcpassword, auth: {auth_url: URL, " + password + "}", refusal: "make an application credential"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			url := fmt.Sprintf("%q", newStack(o.cloud).account.Auth.IdentityEndpoint)
			o.write("clouds.yaml", []byte("clouds: {mine: {"+strings.ReplaceAll(c.entry, "URL", url)+"}}"))
			o.write("secure.yaml", []byte("clouds: {mine: {"+c.secure+"}}"))
			o.atOpenStack("openstack: {cloud: mine}", "flavor: m1.medium, image: debian-13")
			if c.refusal != "" {
				o.stops(createFromFile, c.refusal)
			} else {
				o.hk(0, createFromFile+" --dry-run")
			}
		})
	}
}

func TestHKRefusesOpenStacksCloudController(t *testing.T) {
	o, _ := newTenant(t)
	o.atOpenStack("addons: [{name: ccm, chart: {repository: 'https://charts.example.test', name: openstack-cloud-controller-manager, version: 2.36.0}}]", "flavor: m1.medium, image: debian-13")
	o.stops("cluster create -f cluster.yaml", "does not accept a node's mesh address")
}

func TestOnlyAnApplicationCredentialGoesIntoTheCluster(t *testing.T) {
	for name, value := range map[string]string{"OS_CLOUD": "", "OS_AUTH_TYPE": "", "OS_AUTH_URL": "https://keystone.example.test/v3", "OS_REGION_NAME": "north", "OS_USERNAME": "me", "OS_PASSWORD": "canary", "OS_APPLICATION_CREDENTIAL_SECRET": ""} {
		t.Setenv(name, value)
	}
	if _, err := openstack.CloudConf(openstackconfig.Config{}); !errors.Is(err, provisioner.ErrRefused) {
		t.Errorf("with a password: %v", err)
	}
	t.Setenv("OS_APPLICATION_CREDENTIAL_ID", "id")
	t.Setenv("OS_APPLICATION_CREDENTIAL_SECRET", `a"b;c`)
	const want = "[Global]\nauth-url = \"https://keystone.example.test/v3\"\nregion = \"north\"\napplication-credential-id = \"id\"\napplication-credential-secret = \"a\\\"b;c\"\n"
	if got, err := openstack.CloudConf(openstackconfig.Config{}); got != want {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestOpenStackDeletesABalancerInTheUsersNetworkWithoutAState(t *testing.T) {
	owner := newStack(newCloud(t))
	owner.prepared(owner.orders("master", 1))
	before, s, settings := owner.census(), *owner, *owner.cloud
	settings.cluster.ID = "another"
	s.cloud, s.config.Network = &settings, openstackconfig.Network{Name: owner.id("network")}
	machine := s.balanced(1)[0]
	s.config.Network, s.cluster.Balancers = openstackconfig.Network{}, nil
	p := s.open(s.cluster, nil)
	s.must(errors.Join(p.Delete(t.Context(), machine.ID), p.Destroy(t.Context())))
	s.equal("the project", s.census(), before)
}
