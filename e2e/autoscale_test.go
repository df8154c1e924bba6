//go:build lab

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hk/hk/e2e/lab/hetznerapi"
)

// deploy makes or changes a Deployment of pods that only sleep. more has further keys of their spec.
func (o *operator) deploy(name string, replicas int, cpu, more string) {
	o.Helper()
	o.create(deployment(name, replicas, sleeper("cpu: "+cpu, "")+more))
}

func deployment(name string, replicas int, podSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %[2]d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s}}}}`, name, replicas, podSpec)
}

// sleeper returns a pod's spec, to which more keys can be appended. container has further keys of its container.
func sleeper(requests, container string) string {
	return fmt.Sprintf(`terminationGracePeriodSeconds: 1, containers: [{name: main, image: %q, command: [sleep, "9999"], resources: {requests: {%s}}, %s}], `,
		os.Getenv("HK_LAB_IMAGE"), requests, container)
}

func (o *operator) awaitRunning(app string, pods int) {
	o.Helper()
	o.eventually(fmt.Sprintf("%d running pods of %s", pods, app), func() error {
		if err := same(o.kubectl("get", "deployment", app, "-o", "jsonpath={.status.readyReplicas}"), fmt.Sprint(pods)); err != nil {
			return fmt.Errorf("%w\n%s", err, o.kubectl("get", "pods", "-l", "app="+app, "-o",
				"custom-columns=POD:.metadata.name,NODE:.spec.nodeName,WHY:.status.conditions[*].message,WAITING:.status.containerStatuses[*].state.waiting"))
		}
		return nil
	})
}

// servers returns the machines of a pool.
func (o *operator) servers(pool string) (names []string) {
	for _, m := range o.machines() {
		if strings.HasPrefix(m.Name, o.name+"-"+pool+"-") {
			names = append(names, m.Name)
		}
	}
	return names
}

// awaitRest waits until a pool has so many servers, and hk has nothing left to do.
func (o *operator) awaitRest(pool string, servers int) {
	o.Helper()
	o.eventually(fmt.Sprintf("%d servers in the pool %s", servers, pool), func() error {
		if err := same(fmt.Sprint(len(o.servers(pool))), fmt.Sprint(servers)); err != nil {
			return err
		} else if list := o.must("list"); strings.Contains(list, "unfinished") {
			return fmt.Errorf("it is not finished: %s", list)
		}
		return nil
	})
}

func (o *operator) awaitEvent(app, words string) {
	o.Helper()
	o.eventually("an Event with "+words, func() error {
		events := o.kubectl("get", "events", "--field-selector", "reason=NotTriggerScaleUp", "-o", "custom-columns=:involvedObject.name,:message")
		return same(fmt.Sprint(slices.ContainsFunc(strings.Split(events, "\n"), func(line string) bool { return strings.HasPrefix(line, app+"-") && strings.Contains(line, words) })), "true")
	})
}

// countServers watches the lab until the test ends. It returns the most servers that the cluster has had since the last call.
func (o *operator) countServers() (most func() int) {
	var mu sync.Mutex
	var peak int
	var counting sync.WaitGroup
	counting.Go(func() {
		for ; o.Context().Err() == nil; time.Sleep(time.Second) {
			machines, _ := os.ReadDir("/var/lib/hk-lab")
			mu.Lock()
			peak = max(peak, len(slices.DeleteFunc(machines, func(m os.DirEntry) bool { return !strings.HasPrefix(m.Name(), o.name+"-") })))
			mu.Unlock()
		}
	})
	o.Cleanup(counting.Wait)
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		seen := peak
		peak = 0
		return seen
	}
}

// guardedService starts two pods with a disruption budget, on workers, and a client of them on the master.
// The function that it returns ends that, and fails if a request did.
func (o *operator) guardedService(client string) (finish func()) {
	o.Helper()
	o.kubectl("cordon", client)
	o.create(deployment("web", 2, "tolerations: [{key: node-role.kubernetes.io/control-plane}], "+podSpec(os.Getenv("HK_LAB_IMAGE"))) + `
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}`)
	o.awaitRunning("web", 2)
	o.kubectl("uncordon", client)
	fetch := "curl -fsS -m 3 -o /dev/null http://" + o.kubectl("get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")
	o.on(client, "for i in $(seq 30); do "+fetch+" && break; sleep 1; done; systemd-run -q --unit client sh -c 'while sleep 0.2; do "+fetch+" && echo ok; done >/tmp/client 2>&1'")
	return func() {
		o.Helper()
		lines := strings.Split(o.on(client, "systemctl stop client; cat /tmp/client"), "\n")
		failures := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "ok" })
		if o.Logf("%d of %d requests failed", len(failures), len(lines)); len(failures) > 0 || len(lines) < 20 {
			o.Errorf("the Service failed: %q", failures)
		}
		o.kubectl("delete", "deployment", "web")
	}
}

// nearEndOfHour makes every server so much older that its billed hour is nearly used.
func (o *operator) nearEndOfHour() { labCheck(o.T, faults().AgeServers(o.Context(), 50*time.Minute)) }

// TestAutoscale has a daemon grow a pool from nothing, and shrink it again. A lab machine has the 2 CPUs of its type, so it holds three pods of 600m.
func TestAutoscale(t *testing.T) {
	o := newOperator(t, "auto")
	o.clusterFile(`autoscale: {monthlyLimit: 18}
pools:
  - {name: master, roles: [master], count: 1, hetzner: {type: cx23}}
  - {name: worker, roles: [worker], autoscale: {max: 3, idle: 10s}, hetzner: {types: [cx23, cpx22]}}`)
	o.must("create", "-f", "cluster.yaml")
	o.login()
	master, posted, most := o.node("master", 1), o.webhook(), o.countServers()
	args := []string{"daemon", "--interval", "3s", "-v", "--listen", "127.0.0.1:0", "-f", "cluster.yaml"}
	root, daemon := o, o.start(args...)

	o.step("a pod that fits nowhere orders nothing", func(o *operator) {
		o.deploy("huge", 1, "64", "")
		o.awaitEvent("huge", "pool worker has too little cpu")
		o.says(daemon, "kind=notice", "no node is added for the pod default/huge")
		o.equal("servers", fmt.Sprint(most()), "1")
	})
	o.step("it grows from zero, and stops at max", func(o *operator) {
		o.deploy("load", 5, "600m", "")
		o.awaitRunning("load", 5)
		o.awaitRest("worker", 2)
		o.contains(o.must("status"), "Pool worker has 2 nodes of 0 to 3", "pool worker: order", "because pods are pending")
		o.must("plan", "-f", "cluster.yaml", "--exit-code")
		o.deploy("load", 12, "600m", "")
		o.awaitRunning("load", 9)
		o.awaitEvent("load", "has reached its max of 3")
		o.awaitRest("worker", 3)
		o.contains(o.exits(2, "add-worker"), "allows 0 to 3")
		o.equal("servers", fmt.Sprint(most()), "4")
		o.contains(posted(), `"kind":"decided"`, "order 1 × cx23")
		o.contains(o.run("", "curl", "-fsS", o.listening(daemon)+"/metrics").stdout,
			`hk_pool_nodes{cluster="auto",pool="worker"} 3`, `hk_autoscale_decisions_total{action="order",cluster="auto",pool="worker",reason="pending-pods"}`)
	})
	o.step("it shrinks at the end of the hour, around a bare pod, and fails no request", func(o *operator) {
		finish := o.guardedService(master)
		held := o.node("worker", 1)
		o.create(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {%s nodeName: %s}}", sleeper("cpu: 1m", ""), held))
		o.kubectl("delete", "deployment", "load", "huge")
		o.eventually("unneeded nodes", func() error { return same(fmt.Sprint(strings.Count(o.must("status"), "not needed")), "2") })
		time.Sleep(15 * time.Second)
		o.contains(o.must("autoscale", "--dry-run"), "is not needed, and goes at", held+" stays: the pod default/bare has no controller")
		o.equal("servers within their hour", fmt.Sprint(len(o.servers("worker"))), "3")
		o.nearEndOfHour()
		o.awaitRest("worker", 1)
		o.kubectl("delete", "pod", "bare")
		o.awaitRest("worker", 0)
		finish()
		o.settled(1, 1, 0)
	})
	o.step("sold out and killed, it keeps to the monthly limit", func(o *operator) {
		for _, location := range []string{"fsn1", "nbg1", "hel1"} {
			labCheck(o.T, faults().SellOut(o.Context(), hetznerapi.SoldOut{Location: location, Type: "cx23"}))
		}
		most()
		o.deploy("load", 9, "600m", "")
		o.says(daemon, "kind=decided", "cx23 is sold out in")
		o.eventually("two servers", func() error { return same(fmt.Sprint(len(o.servers("worker"))), "2") })
		o.contains(o.must("list"), "unfinished autoscale")
		daemon.stop(syscall.SIGKILL)
		daemon = root.start(args...)
		o.awaitRunning("load", 6)
		o.awaitEvent("load", "would pass autoscale.monthlyLimit")
		o.awaitRest("worker", 2)
		o.equal("servers", fmt.Sprint(most()), "3")
		finish := o.guardedService(master)
		o.kubectl("delete", "deployment", "load")
		o.nearEndOfHour()
		o.awaitRest("worker", 0)
		finish()
		o.settled(1, 1, 0)
	})
	o.step("from cron, a node that fails is deleted and another pool is tried", func(o *operator) {
		daemon.stop(syscall.SIGTERM)
		labCheck(o.T, faults().Reset(o.Context()))
		o.editFile("types: [cx23, cpx22]}}", `type: cpx22}}
  - {name: broken, roles: [worker], autoscale: {max: 1}, hetzner: {type: cpx12}, hooks: [{name: fail, before: packages, script: "exit 1"}]}`)
		o.applyFile()
		o.deploy("load", 1, "600m", "")
		o.eventually("a decision", func() error {
			return same(fmt.Sprint(strings.Contains(o.must("autoscale", "--dry-run"), "pool broken: order 1 × cpx12")), "true")
		})
		o.equal("servers after a dry run", fmt.Sprint(len(o.machines())), "1")
		o.contains(o.must("autoscale"), "pool broken: remove", "pool worker: order 1 × cpx22")
		o.awaitRunning("load", 1)
		o.equal("the broken pool", fmt.Sprint(o.servers("broken")), "[]")
		o.contains(o.must("status"), "The autoscaler leaves pool broken alone until")
		o.settled(1, 1, 1)
	})
}
