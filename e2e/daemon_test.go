//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// TestDaemon leaves a closed HA cluster to daemons, and breaks it.
func TestDaemon(t *testing.T) {
	o := newOperator(t, "heal")
	o.clusterFile(`access: {mode: mesh}
pools:
  - {name: master, roles: [master], count: 3, hetzner: {}, autoRepair: {grace: 10s}}
  - {name: worker, roles: [worker], count: 1, hetzner: {}, autoRepair: {grace: 10s, dailyLimit: 1}}`)
	o.must("create", "-f", "cluster.yaml")
	master, worker := o.node("master", 1), o.node("worker", 1)
	o.closed(master, worker)
	posted := o.webhook()
	args := []string{"daemon", "--interval", "3s", "-v", "--listen", "127.0.0.1:0", "-f", "cluster.yaml"}
	root, daemon := o, o.start(args...)
	tunnel := o.tunnel()
	order := func(o *operator, args ...string) string {
		r := o.hk(append([]string{"daemon"}, args...)...)
		labCheck(o.T, r.err())
		return r.stdout
	}

	o.step("drift is repaired, unless paused, and a restart is left alone", func(o *operator) {
		o.contains(o.hk("daemon").stderr, "running", "already")
		o.contains(order(o, "pause"), "paused")
		o.on(worker, "systemctl stop hk-balancer.service")
		o.on(master, "wg set wg0 peer "+o.on(worker, "wg show wg0 public-key")+" remove")
		// The daemon's own way in goes too.
		o.on(o.node("master", 3), `wg show wg0 allowed-ips | awk 'NF == 2 { print $1 }' | xargs -I{} wg set wg0 peer {} remove`)
		o.on(worker, "echo '# by hand' >>/etc/containerd/config.toml")
		containerd := o.on(worker, "pgrep -x containerd")
		o.says(daemon, "due: repair", o.node("master", 3))
		o.on(worker, "! systemctl -q is-active hk-balancer.service")
		order(o, "resume")
		o.says(daemon, "kind=done", "repair")
		o.awaitHealthy()
		o.on(worker, "systemctl -q is-active hk-balancer.service; grep -q 'by hand' /etc/containerd/config.toml")
		o.contains(o.must("watch"), "daemon: ", "etcd 3/3", "3/3", "left for hk cluster apply: "+worker+": containerd")
		o.equal("containerd", o.on(worker, "pgrep -x containerd"), containerd)
		// A person works beside it.
		o.eventually("an apply", func() error { return o.hk("cluster", "apply", "--yes").err() })
		o.settled(3, 3, 1)
		o.contains(posted(), `"kind":"paused"`, `"kind":"done"`, `"text":"heal, began: repair`)
	})

	o.step("its file, its socket and its port", func(o *operator) {
		undo := o.extendFile("nodes: {kubelet: {maxPods: 50}}")
		o.says(daemon, "could not apply the cluster file", "restarts or removes")
		undo()
		undo = o.extendFile("nodse: {}")
		o.says(daemon, "passed over", "nodse")
		undo()
		o.extendFile("nodes: {labels: {by: daemon}}")
		o.says(daemon, "kind=done", "apply the cluster file")
		o.equal("the label", o.kubectl("get", "node", worker, "-o", "jsonpath={.metadata.labels.by}"), "daemon")

		o.equal("the socket's mode", strings.TrimSpace(o.run("", "stat", "-c", "%a", o.hkHome()+"/daemon/hk.sock").stdout), "600")
		address := o.listening(daemon)
		o.contains(o.run("", "curl", "-fsS", address+"/metrics", address+"/healthz").stdout, `hk_node_ready{cluster="heal",node="heal-worker-01"} 1`, "\nok\n")
		o.contains(o.run("", "curl", "-sS", "-XPOST", address+"/v1/pause").stdout, "404")
	})

	o.step("a certificate near its end is renewed", func(o *operator) {
		o.endCertificates(time.Now().Add(10*24*time.Hour), worker)
		o.says(daemon, "kind=began", "renew certificates")
		o.says(daemon, "kind=step", "back in service: done", o.node("master", 2))
		o.says(daemon, "kind=done", "renew certificates")
		if list := o.must("certs", "list"); strings.Count(list, " 364d") != 3*10+2 {
			o.Fatal(list)
		}
	})

	o.step("cut off, it orders and deletes nothing", func(o *operator) {
		s, _ := o.status()
		var addresses []string
		for _, n := range s.Nodes {
			addresses = append(addresses, n.Address)
		}
		undo := o.gatewayRules("off", fmt.Sprintf("chain in { type filter hook input priority 0; ip saddr { %s } udp sport 51820 drop; }", strings.Join(addresses, ", ")))
		o.says(daemon, "does nothing", "only 0 of 3 masters answer")
		o.machine("destroy", worker)
		before, changes, address := fmt.Sprint(o.machines()), strings.Count(daemon.said(), "kind=began"), o.listening(daemon)
		// Each of these takes longer than a grace period's half.
		rounds := o.metric(address, "hk_rounds_total") + 4
		o.eventually("four rounds", func() error { return same(fmt.Sprint(o.metric(address, "hk_rounds_total") >= rounds), "true") })
		o.equal("servers and changes", fmt.Sprint(o.machines(), strings.Count(daemon.said(), "kind=began")), fmt.Sprint(before, " ", changes))
		undo()
	})

	o.step("killed while it replaces the worker, it finishes after a restart", func(o *operator) {
		o.says(daemon, "kind=step", "order server: done", o.node("worker", 2))
		daemon.stop(syscall.SIGKILL)
		daemon = root.start(args...)
		o.says(daemon, "kind=done", "finish replace-node "+worker)
		o.settled(3, 3, 1)
		o.equal("servers", fmt.Sprint(len(o.machines())), "4")
		o.closed(o.node("worker", 2))
	})

	o.step("a worker that is off is rebooted", func(o *operator) {
		o.machine("stop", o.node("worker", 2))
		o.says(daemon, "kind=done", "reboot "+o.node("worker", 2))
		o.awaitHealthy()
		o.equal("the worker", fmt.Sprint(o.settled(3, 3, 1).with("worker")), "["+o.node("worker", 2)+"]")
	})

	o.step("of two daemons one replaces a master, and the tunnel serves on", func(o *operator) {
		other := o.colleague()
		other.home = root.home + "/2"
		labCheck(o.T, os.Mkdir(other.home, 0o700))
		other.must("connect", o.name)
		second := other.start("daemon", "--interval", "3s", "-v")
		o.says(second, "listening")
		o.machine("destroy", master)
		o.says(tunnel, master+" is left out")
		o.eventually("an API server", func() error { return o.tryKubectl("", "get", "nodes").err() })
		for i := range 9 {
			o.kubectl("create", "configmap", fmt.Sprint("through-", i))
		}
		both := func() string { return daemon.said() + second.said() }
		o.eventually("the new master", func() error {
			return same(fmt.Sprint(strings.Contains(both(), "verify: done\" cluster=heal kind=step node="+o.node("master", 4))), "true")
		})
		o.awaitHealthy()
		o.eventually("its end", func() error { return o.hk("cluster", "plan", "--exit-code").err() })
		o.settled(3, 3, 1)
		began := regexp.MustCompile(`(?m)^.*replace.*`+master+`.*kind=began`).FindAllString(both(), -1)
		if len(began) != 1 || !strings.Contains(both(), "holds the lease") || len(o.machines()) != 4 {
			o.Fatalf("want one replacement, the other daemon kept out by the lease, and 4 servers: %q, %v", began, o.machines())
		}
		o.equal("the second daemon's exit code", fmt.Sprint(second.stop(syscall.SIGTERM)), "0")
		o.kubectl("get", "nodes")
	})

	o.step("the daily limit holds", func(o *operator) {
		o.machine("destroy", o.node("worker", 2))
		o.says(daemon, o.node("worker", 2)+" is dead, and left alone", "dailyLimit of 1")
		o.equal("the exit code", fmt.Sprint(daemon.stop(syscall.SIGTERM)), "0")
		o.contains(o.hk("daemon", "status").stderr, "no daemon is running")
		var report struct{ Notices []string }
		labCheck(o.T, json.Unmarshal([]byte(o.hk("cluster", "watch", "-o", "json").stdout), &report))
		if !slices.ContainsFunc(report.Notices, func(notice string) bool { return strings.Contains(notice, "dailyLimit") }) || len(o.machines()) != 3 {
			o.Fatalf("watch says %q of %v", report.Notices, o.machines())
		}
	})
}

// webhook has the operator's daemons post to a server, and returns what that got.
func (o *operator) webhook() func() string {
	var mu sync.Mutex
	var got strings.Builder
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.Copy(&got, r.Body)
	}))
	o.Cleanup(server.Close)
	o.env = append(o.env, "HK_WEBHOOK="+server.URL)
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return got.String()
	}
}

func (o *operator) listening(daemon *background) string {
	_, address, _ := strings.Cut(o.says(daemon, "listening", "address=127.0.0.1"), "address=")
	return "http://" + strings.TrimSpace(address)
}

func (o *operator) metric(address, name string) (value float64) {
	if found := regexp.MustCompile(`(?m)^` + name + `(\{.*\})? (.+)$`).FindStringSubmatch(o.run("", "curl", "-fsS", address+"/metrics").stdout); found != nil {
		_, _ = fmt.Sscan(found[2], &value)
	}
	return value
}
