//go:build lab

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud/all"
)

// TestExternal builds on servers that others made, in both clouds, and never writes to either.
func TestExternal(t *testing.T) {
	o := newOperator(t, "ext")
	key := o.makeKey()
	o.clusterFile(`infrastructure: external
pools:
  - {name: master, roles: [master], count: 1, hetzner: {}}
  - {name: worker, roles: [worker], count: 1, %s}`, atOpenStack)
	master, worker := o.node("master", 1), o.node("worker", 1)
	o.contains(o.exits(2, "create", "-f", "cluster.yaml"), "has no running server for", "--target terraform")
	first := o.module()
	o.build(key, "hetzner", "master", master)
	o.build(key, "openstack", "worker", worker, o.node("worker", 2))
	writes := func() int {
		a, err := faults().Counts(o.Context())
		labCheck(t, err)
		b, err := openStack().Counts(o.Context())
		labCheck(t, err)
		return a.Writes + b.Writes
	}
	before := writes()

	o.step("create", func(o *operator) {
		o.eventually("the servers", func() error { return o.hk("cluster", "plan", "-f", "cluster.yaml").err() })
		o.contains(o.must("create", "-f", "cluster.yaml"), o.node("worker", 2), "is not one of its nodes")
		o.settled(1, 1, 1)
		o.podsTalk(master, worker)
		o.contains(o.kubectl("get", "nodes", "-o", "jsonpath={.items[*].spec.providerID}"), "hcloud://", "openstack:///")
		o.equal("the module", o.module(), first)
		if out := o.colleague().must("plan", o.name, "--exit-code"); strings.Contains(out, "differs") {
			o.Fatal(out)
		}
	})
	o.step("a node comes, and one goes", func(o *operator) {
		o.editFile("[worker], count: 1", "[worker], count: 2")
		o.applyFile()
		o.settled(1, 1, 2)
		o.contains(o.exits(2, "replace-node", o.name, worker, "--yes"), "external")
		o.editFile("[worker], count: 2", "[worker], count: 1")
		o.contains(o.module(), o.node("worker", 2))
		o.applyFile("--allow-destroy")
		o.equal("the module", o.module(), first)
		o.on(o.node("worker", 2), "test ! -e /var/lib/hk")
	})
	o.step("delete", func(o *operator) {
		o.contains(o.must("delete", o.name, "--yes"), "terraform destroy")
		o.on(master, "test ! -e /var/lib/hk")
	})
	if sent := writes() - before; sent != 0 || len(o.machines()) != 3 {
		t.Errorf("hk sent %d writes, and left the machines %v", sent, o.machines())
	}
}

// module has hk write its HCL, and returns that.
func (o *operator) module() string {
	o.Helper()
	o.must("plan", "-f", "cluster.yaml", "--target", "terraform", "--out", "infra")
	text, err := os.ReadFile(filepath.Join(o.home, "infra", "hk.tf"))
	labCheck(o.T, err)
	return string(text)
}

// build stands in for Terraform: it makes servers with the marks of the module, until the test ends.
func (o *operator) build(key, provider, pool string, nodes ...string) {
	o.Helper()
	file, err := spec.Load(filepath.Join(o.home, "cluster.yaml"), nil)
	labCheck(o.T, err)
	settings, pools := file.Cloud(provider)
	p, err := all.Open(settings, provisioner.Env{Token: func() (string, error) { return os.Getenv("HCLOUD_TOKEN"), nil }}, provisioner.Cluster{
		Name: o.name, ID: provisioner.ExternalID(o.name), AuthorizedKey: key, Firewall: desired.Exposure(spec.Access{}).Rules([]int{22}, true),
	}, pools)
	labCheck(o.T, err)
	var orders []provisioner.Order
	for _, node := range nodes {
		orders = append(orders, provisioner.Order{Node: node, Pool: pool, UserData: "#cloud-config\ndisable_root: false\nusers: []\n"})
	}
	_, err = p.Quote(o.Context(), orders)
	labCheck(o.T, err)
	labCheck(o.T, p.Prepare(o.Context(), orders))
	o.Cleanup(func() { labCheck(o.T, p.Destroy(context.Background())) })
	for _, order := range orders {
		m, err := p.Create(o.Context(), order, nil)
		labCheck(o.T, err)
		o.Cleanup(func() { labCheck(o.T, p.Delete(context.Background(), m.ID)) })
	}
}
