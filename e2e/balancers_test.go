//go:build lab

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// TestBalancers runs a flannel cluster behind both load balancers.
func TestBalancers(t *testing.T) {
	o := newOperator(t, "front")
	o.awaitFlannel()
	o.clusterFile(`network: {cni: flannel}
api: {loadBalancer: {}}
ingress: {loadBalancer: {}}
pools:
  - {name: master, roles: [master], count: 3, hetzner: {}}
  - {name: worker, roles: [worker], count: 1, hetzner: {}}`)
	o.contains(o.must("create", "-f", "cluster.yaml"), "load balancer lb11 for api", "The ingress load balancer is at")
	api, ingress := o.balancer("api"), o.balancer("ingress")

	o.step("flannel carries pods", func(o *operator) {
		o.settled(3, 3, 1)
		o.podsTalk(o.node("master", 2), o.node("worker", 1))
		o.on(o.node("worker", 1), "test -d /sys/class/net/cni0; test ! -e /etc/cni/net.d/10-hk.conflist")
		o.contains(o.exits(2, "addon", "uninstall", "flannel", "--yes"), "is the pod network")
	})

	o.step("kubectl outlives a master, and reaches its successor", func(o *operator) {
		o.equal("the servers", o.kubectl("config", "view", "-o", "jsonpath={.clusters[*].cluster.server}"), "https://"+api+":6443")
		o.machine("destroy", o.node("master", 1))
		o.eventually("nine answers in a row", func() error {
			for range 9 {
				if err := o.tryKubectl("", "get", "nodes", "--request-timeout", "3s").err(); err != nil {
					return err
				}
			}
			return nil
		})
		o.must("replace-node", o.name, o.node("master", 1), "--yes")
		// Only the new master is left for the balancer.
		s := o.settled(3, 3, 1)
		defer o.gatewayRules("two", fmt.Sprintf("chain in { type filter hook input priority 0; ip saddr { %s, %s } tcp sport 6443 drop; }",
			s.node(o.node("master", 2)).Address, s.node(o.node("master", 3)).Address))()
		o.eventually("the new master", func() error { return o.tryKubectl("", "get", "nodes", "--request-timeout", "3s").err() })
	})

	o.step("ingress reaches a pod, through workers that change", func(o *operator) {
		o.serveIngress()
		// With the pod on a master, a request that fails while workers change was lost on its way there.
		o.kubectl("patch", "deployment", "echo", "-p", `{"spec": {"template": {"spec": {"nodeName": "`+o.node("master", 2)+`"}}}}`)
		o.kubectl("rollout", "status", "deployment/echo", "--timeout", "2m")
		o.greets(ingress, "hello")
		s, _ := o.status()
		if labAnswers(s.node(o.node("worker", 1)).Address, 30080) {
			o.Fatal("the node port answers others than the balancer")
		}
		o.editFile("{name: worker, roles: [worker], count: 1", "{name: app, roles: [worker], count: 2")
		o.servesThroughout(ingress, "apply", "-f", "cluster.yaml", "--yes", "--allow-destroy")
		o.must("plan", "-f", "cluster.yaml", "--exit-code")
		o.editFile("[worker], count: 2", "[worker], count: 1")
		o.servesThroughout(ingress, "apply", "-f", "cluster.yaml", "--yes", "--allow-destroy")
		o.editFile("ingress: {loadBalancer: {}}", "ingress: {loadBalancer: {proxyProtocol: true}}")
		o.contains(o.exits(2, "apply", "-f", "cluster.yaml"), "drop the listener on port 80", "--yes")
		o.applyFile()
		o.greets(ingress, "PROXY TCP4 ")
	})

	o.step("one that leaves the file goes", func(o *operator) {
		o.editFile("ingress: {loadBalancer: {proxyProtocol: true}}\n", "")
		o.applyFile()
		o.on(o.node("app", 1), "! grep -q 30080 /etc/hk/firewall.nft")
		o.must("delete", o.name, "--yes")
		left, err := cloud().LoadBalancer.All(o.Context())
		labCheck(o.T, err)
		o.equal("balancers", fmt.Sprint(len(left)), "0")
	})
}

// awaitFlannel has the lab build its image, which the first time takes longer than an addon waits.
func (o *operator) awaitFlannel() {
	labCheck(o.T, o.run("", "curl", "-fsS", os.Getenv("HK_MIRRORS_IMAGES")+"/v2/flannel-io/flannel/manifests/v0.28.9").err())
}

// balancer returns the address of one.
func (o *operator) balancer(purpose string) string {
	o.Helper()
	var s struct {
		LoadBalancers []struct{ Purpose, Address string }
	}
	labCheck(o.T, json.Unmarshal([]byte(o.hk("cluster", "status", "-o", "json").stdout), &s))
	for _, b := range s.LoadBalancers {
		if b.Purpose == purpose {
			return b.Address
		}
	}
	o.Fatalf("status has no balancer for %s", purpose)
	return ""
}

// serveIngress has a pod answer at the node port 30080 with the first line that it gets.
func (o *operator) serveIngress() {
	o.create(fmt.Sprintf(`
{apiVersion: apps/v1, kind: Deployment, metadata: {name: echo}, spec: {selector: {matchLabels: {app: echo}}, template: {metadata: {labels: {app: echo}},
  spec: {terminationGracePeriodSeconds: 1, containers: [{name: echo, image: %q, command: [nc, -ll, -p, "8080", -e, head, -n, "1"]}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: echo}, spec: {type: NodePort, selector: {app: echo}, ports: [{port: 8080, nodePort: 30080}]}}`, os.Getenv("HK_LAB_IMAGE")))
}

// greets says hello at port 80, until the answer starts as wanted.
func (o *operator) greets(address, want string) {
	o.Helper()
	o.eventually("an answer through the ingress balancer", func() error { return greet(address, want) })
}

func greet(address, want string) error {
	conn, err := net.DialTimeout("tcp", address+":80", 3*time.Second)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = fmt.Fprintln(conn, "hello")
	if got, err := io.ReadAll(conn); !strings.HasPrefix(string(got), want) {
		return fmt.Errorf("got %q: %w", got, err)
	}
	return nil
}

// servesThroughout runs hk cluster ARGS while a client sends ten requests a second, of which none may fail.
func (o *operator) servesThroughout(address string, args ...string) {
	o.Helper()
	ctx, stop := context.WithCancel(o.Context())
	defer stop()
	var client sync.WaitGroup
	var failures []string
	sent := 0
	client.Go(func() {
		for ; ctx.Err() == nil; sent++ {
			if err := greet(address, "hello"); err != nil {
				failures = append(failures, fmt.Sprint(time.Now().Format(time.TimeOnly), " ", err))
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	out := o.must(args...)
	stop()
	client.Wait()
	if o.Logf("%d of %d requests failed", len(failures), sent); len(failures) > 0 {
		o.Errorf("%s\nduring:\n%s", strings.Join(failures, "\n"), out)
	}
}

// TestOwnPodNetwork begins without one, and gets it as an addon of the user's.
func TestOwnPodNetwork(t *testing.T) {
	o := newOperator(t, "bare")
	o.awaitFlannel()
	o.contains(o.must("create", o.name, "--cni", "none", "-w", "0"), "once you have installed a pod network")
	o.contains(o.exits(3, "status"), "NetworkPluginNotReady")
	o.write("values.yaml", "{podCidr: 10.244.0.0/14, flannel: {backend: host-gw, args: [--ip-masq, --kube-subnet-mgr, --iface=wg0]}}")
	o.must("addon", "install", "net", "--repo", "https://flannel-io.github.io/flannel", "--chart", "flannel", "--version", "v0.28.9", "--values", "values.yaml")
	o.awaitHealthy()
	o.must("add-worker")
	o.settled(1, 1, 1)
	o.podsTalk(o.node("master", 1), o.node("worker", 1))
}
