package cloud

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	gopher "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/hk/hk/e2e/lab/hetznerapi"
	"github.com/hk/hk/e2e/lab/openstackapi"
	"github.com/hk/hk/provisioner/remote"
)

const createFromFile = "cluster create -f cluster.yaml --phase infrastructure"

// newTenant is an operator who has sourced an openrc file.
func newTenant(t *testing.T) (*operator, *stack) {
	o := newOperator(t)
	s := newStack(o.cloud)
	o.env = append(o.env, "OS_AUTH_URL="+s.account.Auth.IdentityEndpoint, "OS_USERNAME="+openstackapi.Username, "OS_PASSWORD="+openstackapi.Password,
		"OS_PROJECT_NAME="+openstackapi.Project, "OS_USER_DOMAIN_NAME=Default", "OS_PROJECT_DOMAIN_ID=default")
	return o, s
}

func (o *operator) atOpenStack(keys, pool string) {
	o.write("cluster.yaml", fmt.Appendf(nil, "apiVersion: hk/v1\nkind: Cluster\nname: shop\n%s\npools:\n  - {name: master, roles: [master], count: 3, openstack: {%s}}\n", keys, pool))
}

func TestHKRefusesBeforeItMakesAnythingAtOpenStack(t *testing.T) {
	const good = "flavor: m1.medium, image: debian-13"
	for want, c := range map[string]struct{ env, keys, pool string }{
		"does not accept the credentials":    {env: "OS_PASSWORD=canary-wrong", pool: good},
		"there are no OpenStack credentials": {env: "OS_AUTH_URL=", pool: good},
		"no clouds.yaml with the entry":      {env: "OS_CLIENT_CONFIG_FILE=absent.yaml", keys: "openstack: {cloud: mine}", pool: good},
		`none in the region "moon"`:          {keys: "openstack: {region: moon}", pool: good},
		`no flavour "m9"; choose one of`:     {pool: "flavor: m9, image: debian-13"},
		"matches more than one image":        {pool: "flavor: m1.medium, image: twin"},
		"m1.small is too small":              {pool: "flavor: m1.small, image: debian-13"},
		"needs a volume":                     {pool: "flavor: b1.medium, image: debian-13"},
		`no volume class "tape"`:             {pool: good + ", volume: {size: 20, type: tape}"},
		`no availability zone "az9"`:         {pool: good + ", zones: [az1, az9]"},
		`no network "mine"`:                  {keys: "openstack: {network: {name: mine}}", pool: good},
		"openstack.image: is required":       {pool: "flavor: m1.medium"},
		"overlaps network.mesh":              {keys: "openstack: {network: {range: 10.240.0.0/24}}", pool: good},
		"api.loadBalancer: is at OpenStack":  {keys: "api: {loadBalancer: {type: lb11}}", pool: good},
	} {
		t.Run(want, func(t *testing.T) {
			o, s := newTenant(t)
			o.env = append(o.env, c.env)
			o.atOpenStack(c.keys, c.pool)
			_, errOut := o.hk(2, createFromFile)
			o.mentions(errOut, want)
			counts, err := s.lab.Counts(t.Context())
			o.must(err)
			o.equal("writes and secrets", []any{counts.Writes, strings.Contains(errOut, "canary")}, []any{0, false})
			o.hasNoCluster()
		})
	}
}

func TestHKReadsCloudsYAML(t *testing.T) {
	o := newOperator(t)
	s := newStack(o.cloud)
	o.write(".config/openstack/clouds.yaml", fmt.Appendf(nil, "\uFEFFclouds:\r\n  bare: {region_name: x}\r\n  mine:\r\n    auth_type: v3applicationcredential\r\n    auth: {auth_url: %q, application_credential_id: %q, application_credential_secret: %q}\r\n",
		s.account.Auth.IdentityEndpoint, openstackapi.CredentialID, openstackapi.CredentialSecret))
	o.atOpenStack("openstack: {cloud: bare}", "flavor: m1.medium, image: debian-13")
	o.stops(createFromFile, "has no auth")
	// One in the current folder comes first.
	for text, problem := range map[string]string{"": `clouds.yaml has no entry "bare"`, "clouds: [": "clouds.yaml: ", "clouds: {bare: {auth: 7}}": "clouds.yaml: "} {
		o.write("clouds.yaml", []byte(text))
		o.stops(createFromFile, problem)
	}
	o.must(os.Remove(filepath.Join(o.home, "clouds.yaml")))
	o.atOpenStack("openstack: {cloud: mine}", "flavor: m1.medium, image: debian-13")
	o.hk(0, createFromFile)
	o.mentions(fmt.Sprint(s.census()), "shop-master-03")
	o.hk(0, "cluster delete shop --yes")
	o.equal("what is left", len(s.census()), 0)
}

func TestHKWritesTerraform(t *testing.T) {
	o, s := newTenant(t)
	const write = "cluster plan -f cluster.yaml --target terraform --out infra"
	o.atOpenStack(`api: {loadBalancer: {}}
ingress: {loadBalancer: {}}
hetzner: {network: {}}
firewall: {rules: [{name: "${file(\"/etc/passwd\")}", port: 8000-8100}]}`, "flavor: b1.medium, image: debian-13, volume: {size: 20}}}\n  - {name: worker, roles: [worker], count: 11, hetzner: {")
	o.stops(write, "key")
	_, err := remote.GenerateKey(filepath.Join(o.home, ".ssh", "id_ed25519"))
	o.must(err)
	read := func() string {
		out, _ := o.hk(0, write)
		o.mentions(out, "Put infrastructure: external")
		text, err := os.ReadFile(filepath.Join(o.home, "infra", "hk.tf"))
		o.must(err)
		return string(text)
	}

	var module string
	o.equal("writes at Hetzner", o.requests(func() { module = read() }).Writes, 0)
	o.equal("the second time", read(), module)
	o.equal("formatted", string(hclwrite.Format([]byte(module))), module)
	o.equal("what exists", len(s.census()), 0)
	o.hasNoCluster()
	o.mentions(module, `"$${file(`, `resource "hcloud_placement_group" "shop_worker_2"`, `resource "openstack_compute_instance_v2" "shop-master-03"`, `output "nodes"`, `output "load_balancers"`)
	for _, secret := range []string{token, openstackapi.Password, "PRIVATE KEY"} {
		o.equal("has a secret", strings.Contains(module, secret), false)
	}
	o.checkReferences(module)

	o.write("infra/hk.tf", []byte("# mine\n"))
	o.stops(write, "hk did not write")
	o.stops("cluster plan -f cluster.yaml --target pulumi --out infra", "the only --target is terraform")
}

// checkReferences parses a module, and checks that all that it refers to is declared, once.
func (o *operator) checkReferences(module string) {
	file, problems := hclsyntax.ParseConfig([]byte(module), "hk.tf", hcl.InitialPos)
	if problems.HasErrors() {
		o.t.Fatal(problems)
	}
	body, declared := file.Body.(*hclsyntax.Body), map[string]int{}
	for _, block := range body.Blocks {
		kind := strings.Replace(block.Type, "variable", "var", 1)
		declared[strings.TrimPrefix(kind+"."+strings.Join(block.Labels, "."), "resource.")]++
	}
	_ = hclsyntax.VisitAll(body, func(n hclsyntax.Node) hcl.Diagnostics {
		if ref, is := n.(*hclsyntax.ScopeTraversalExpr); is && len(ref.Traversal) > 1 {
			parts := strings.Split(string(ref.Range().SliceBytes([]byte(module))), ".")
			if target := strings.Join(parts[:map[bool]int{false: 2, true: 3}[parts[0] == "data"]], "."); declared[target] != 1 {
				o.t.Errorf("%s is declared %d times", target, declared[target])
			}
		}
		return nil
	})
}

func TestHKDeletesInOneCloudWhenTheOtherHoldsNothing(t *testing.T) {
	o, s := newTenant(t)
	o.write("cluster.yaml", []byte(`{apiVersion: hk/v1, kind: Cluster, name: shop, pools: [
  {name: master, roles: [master], count: 1, hetzner: {}},
  {name: worker, roles: [worker], count: 1, openstack: {flavor: m1.medium, image: debian-13}}]}`))
	o.hk(0, createFromFile)
	o.mentions(fmt.Sprint(s.census()), "shop-worker-01")

	empty := hetznerapi.New(&hetznerapi.Memory{}, hetznerapi.Options{Tokens: []string{token}})
	web := httptest.NewServer(empty)
	t.Cleanup(empty.Close)
	t.Cleanup(web.Close)
	o.env = append(o.env, "HCLOUD_ENDPOINT="+web.URL+"/v1")
	o.hk(2, "cluster delete shop --yes")
	_, errOut := o.hk(0, "cluster delete shop --yes --force")
	o.mentions(errOut, "this hetzner project holds nothing of the cluster")
	o.equal("what is left at OpenStack", len(s.census()), 0)
}

func TestAKeyPairDoesNotProveTheProject(t *testing.T) {
	o, s := newTenant(t)
	o.atOpenStack("", "flavor: m1.medium, image: debian-13")
	o.hk(0, createFromFile)

	// The same user's other project shows their key pairs, and nothing else.
	other := newStack(o.cloud)
	pages, err := keypairs.List(s.nova(), nil).AllPages(t.Context())
	o.must(err)
	keys, err := keypairs.ExtractKeyPairs(pages)
	o.must(err)
	o.equal("key pairs", len(keys), 1)
	o.must(keypairs.Create(t.Context(), other.nova(), keypairs.CreateOpts{Name: keys[0].Name, PublicKey: keys[0].PublicKey}).Err)
	o.env = append(o.env, "OS_AUTH_URL="+other.account.Auth.IdentityEndpoint)
	for _, command := range []string{"cluster delete shop --yes", "cluster apply shop --phase infrastructure"} {
		_, errOut := o.hk(2, command)
		o.mentions(errOut, "probably for another one")
	}
}

func (s *stack) nova() *gophercloud.ServiceClient {
	provider, err := gopher.AuthenticatedClient(s.t.Context(), s.account.Auth)
	s.must(err)
	client, err := gopher.NewComputeV2(provider, gophercloud.EndpointOpts{})
	s.must(err)
	return client
}
