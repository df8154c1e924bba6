//go:build lab

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/e2e/lab/openstackapi"
)

const atOpenStack = "openstack: {flavor: m1.medium, image: debian-13}"

func openStack() *openstackapi.Client { return openstackapi.NewClient(os.Getenv("OS_AUTH_URL")) }

// held lists what both clouds hold for the cluster.
func (o *operator) held() []string {
	o.Helper()
	all, err := openStack().Census(o.Context())
	labCheck(o.T, err)
	ours := hcloud.ListOpts{LabelSelector: "hk/cluster=" + o.name}
	firewalls, err := cloud().Firewall.AllWithOpts(o.Context(), hcloud.FirewallListOpts{ListOpts: ours})
	labCheck(o.T, err)
	for _, f := range firewalls {
		all = append(all, "hetzner firewall "+f.Name)
	}
	balancers, err := cloud().LoadBalancer.AllWithOpts(o.Context(), hcloud.LoadBalancerListOpts{ListOpts: ours})
	labCheck(o.T, err)
	for _, b := range balancers {
		all = append(all, "hetzner load balancer "+b.Name)
	}
	for _, m := range o.machines() {
		all = append(all, "machine "+m.Name)
	}
	return all
}

// TestEachCloud takes the same HA cluster through its life in every cloud.
func TestEachCloud(t *testing.T) {
	for _, c := range []struct{ name, master, worker string }{
		{"hetzner", "hetzner: {}", "hetzner: {}"},
		{"openstack", atOpenStack, "openstack: {flavor: b1.medium, image: debian-13, zones: [az2], volume: {size: 20, type: ssd}}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := newOperator(t, c.name)
			o.clusterFile(`api: {loadBalancer: {}}
ingress: {loadBalancer: {}}
pools:
  - {name: master, roles: [master], count: 3, %s}
  - {name: worker, roles: [worker], count: 1, %s}`, c.master, c.worker)
			o.livesAndGoes()
		})
	}
}

func (o *operator) livesAndGoes() {
	master, worker := o.node("master", 1), o.node("worker", 1)
	o.step("create", func(o *operator) {
		o.must("create", "-f", "cluster.yaml")
		s := o.settled(3, 3, 1)
		if a, b := s.node(master), s.node(o.node("master", 2)); a.Location == b.Location {
			o.Fatalf("two masters are in %s", a.Location)
		}
		o.colleague().must("plan", o.name, "--exit-code")
	})
	o.step("pods and DNS", func(o *operator) {
		o.podsTalk(master, worker)
		o.equal("the server", o.kubectl("config", "view", "-o", "jsonpath={.clusters[*].cluster.server}"), "https://"+o.balancer("api")+":6443")
		s, _ := o.status()
		o.equal("a pod's address outside", o.kubectl("exec", "on-"+worker, "--", "wget", "-qO-", "http://"+os.Getenv("HK_LAB_GATEWAY")), s.node(worker).Address)
		o.serveIngress()
		o.greets(o.balancer("ingress"), "hello")
		if labAnswers(s.node(worker).Address, 30080) {
			o.Fatal("the node port answers others than the balancer")
		}
	})
	o.step("add-worker", func(o *operator) { o.addWorkerDuringPing(master, worker) })
	o.step("a destroyed master is replaced", func(o *operator) {
		before, _ := o.status()
		// The worst case: the master leads etcd.
		o.on(master, etcdctl+` move-leader --endpoints "$(`+etcdctl+` member list | cut -d, -f5 | xargs | tr ' ' ,)" "$(`+etcdctl+` endpoint status | cut -d, -f2 | xargs)"`)
		w := o.startWriting(o.node("worker", 2))
		o.machine("destroy", master)
		o.writesGoOn(w)
		// One write may have been on its way to that API server, and the next to that member.
		atDeath := w.usual.failed()
		o.must("apply", "--yes")
		if atDeath > 2 || w.usual.failed() > atDeath {
			o.Errorf("%d writes failed at the master's death, and %d in its replacement", atDeath, w.usual.failed()-atDeath)
		}
		o.equal("the location", o.settled(3, 3, 2).node(o.node("master", 4)).Location, before.node(master).Location)
		o.finish(w)
		o.forgotten(before.node(master))
	})
	o.step("delete", func(o *operator) {
		o.must("delete", o.name, "--yes")
		o.equal("what is left", fmt.Sprint(o.held()), "[]")
	})
}

// TestAcrossClouds spreads one cluster over both clouds and an own host, and then moves its masters.
func TestAcrossClouds(t *testing.T) {
	o := newOperator(t, "span")
	o.makeKey()
	own := o.host("own")
	// As from terraform output -json, with an output that is none of hk's business.
	o.write("outputs.json", fmt.Sprintf(`{"hosts": {"value": {%q: %q}}, "password": {"sensitive": true, "value": "x"}}`, own.Name, own.Address))
	const atHetzner = "  - {name: old, roles: [master], count: 3, hetzner: {}}\n"
	o.clusterFile("pools:\n%s  - {name: own, roles: [worker], terraform: {file: outputs.json, output: hosts}}\n", atHetzner)
	mtu := func(o *operator) string { return o.on(own.Name, "cat /sys/class/net/wg0/mtu") }

	o.step("a worker at OpenStack joins, and the mesh makes room", func(o *operator) {
		o.must("create", "-f", "cluster.yaml")
		o.equal("the MTU", mtu(o), "1420")
		o.podsTalk(own.Name)
		o.editFile("pools:\n", "pools:\n  - {name: worker, roles: [worker], count: 1, "+atOpenStack+"}\n")
		o.contains(o.applyFile(), "openstack has no price list")
		o.equal("the MTU", mtu(o), "1370")
		s := o.settled(3, 3, 2)
		if address := s.node(o.node("worker", 1)).Address; strings.Contains(o.on(o.node("worker", 1), "ip address"), address) {
			o.Fatalf("the node sees its floating IP %s, so there is no NAT", address)
		}
		o.podsTalk(o.node("old", 1), o.node("worker", 1), own.Name)
		o.fetches("on-"+own.Name, "on-"+o.node("worker", 1))
	})
	o.step("the masters move", func(o *operator) {
		w := o.startWriting(own.Name)
		o.editFile(atHetzner, "  - {name: new, roles: [master], count: 3, "+atOpenStack+"}\n")
		o.applyFile("--allow-destroy")
		o.finishClean(w)
		o.equal("etcd", fmt.Sprint(o.settled(3, 3, 2).with("etcd")), fmt.Sprint([]string{o.node("new", 1), o.node("new", 2), o.node("new", 3)}))
		o.podsTalk(o.node("new", 1), o.node("worker", 1), own.Name)
	})
	o.step("Hetzner is no longer needed", func(o *operator) {
		if held := fmt.Sprint(o.held()); strings.Contains(held, "hetzner") {
			o.Fatalf("left: %s", held)
		}
		o.env = []string{"HCLOUD_TOKEN="}
		o.colleague().must("status", o.name)
		o.must("delete", o.name, "--yes")
		o.equal("what is left", fmt.Sprint(o.held()), "[machine "+own.Name+"]")
	})
}
