//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/network"
)

// TestDualStack has a worker without IPv4 in a cluster with both families.
func TestDualStack(t *testing.T) {
	o := newOperator(t, "dual")
	o.fetchKubernetesTests(agnhost)
	// Like GitHub, the lab serves no release files over IPv6, so hk has to upload those.
	o.clusterFile(`network: {ipv6: true}
mirrors: {images: "http://[%s]:4002"}
firewall: {rules: [{name: web, port: "30080"}]}
pools:
  - {name: master, roles: [master], count: 1, hetzner: {}}
  - {name: worker, roles: [worker], count: 1, hetzner: {}}
  - {name: six, roles: [worker], count: 1, hetzner: {ipv6Only: true}}`, network.Gateway6)
	o.contains(o.must("create", "-f", "cluster.yaml", "--verbose"), "so hk uploads it", "2.99 EUR")
	worker, six := o.node("worker", 1), o.settled(1, 1, 2).node(o.node("six", 1))
	o.equal("its IPv4 addresses outside the mesh", o.on(six.Name, "ip -4 -o address show dev eth0"), "")
	o.podsTalk(six.Name, worker)
	fetch := func(o *operator, pod, address string) (out string) {
		o.eventually(pod+" to reach "+address, func() error {
			r := o.tryKubectl("", "exec", pod, "--", "wget", "-qO-", "-T", "3", "http://"+address)
			out = strings.TrimSpace(r.stdout)
			return r.err()
		})
		return out
	}

	o.step("its pods reach both families of a Service", func(o *operator) {
		o.kubectl("patch", "service", "on-"+worker, "-p", `{"spec": {"ipFamilyPolicy": "RequireDualStack", "ports": [{"port": 80, "nodePort": 30080}]}}`)
		addresses := strings.Fields(o.kubectl("get", "service", "on-"+worker, "-o", "jsonpath={.spec.clusterIPs[*]}"))
		o.equal("over IPv4", fetch(o, "on-"+six.Name, addresses[0]), secretText)
		o.equal("over IPv6", fetch(o, "on-"+six.Name, "["+addresses[1]+"]"), secretText)
	})
	o.step("pods leave by the node's address", func(o *operator) {
		o.equal("the source", fetch(o, "on-"+six.Name, "["+network.Gateway6+"]"), six.Address)
		o.equal("the Node's public address", o.kubectl("get", "node", six.Name, "-o", `jsonpath={.status.addresses[?(@.type=="ExternalIP")].address}`), six.Address)
	})
	o.step("the firewall opens only its rules", func(o *operator) {
		o.equal("a node port", strings.TrimSpace(o.run("", "curl", "-fsS", "-m", "5", "http://["+six.Address+"]:30080").stdout), secretText)
		// From the node's own link, where the cloud's firewall would not stop it.
		pod := o.kubectl("get", "pod", "on-"+six.Name, "-o", "jsonpath={.status.podIPs[1].ip}")
		o.on(six.Name, fmt.Sprintf(`ip netns add outside; trap 'ip netns delete outside' EXIT
			ip link add out up type veth peer name eth0 netns outside; ip address add 2001:db8:ffff::1/64 dev out nodad
			ip -n outside -batch - <<<$'link set eth0 up\naddress add 2001:db8:ffff::2/64 dev eth0 nodad\nroute add ::/0 via 2001:db8:ffff::1'
			reaches() { ip netns exec outside timeout 4 bash -c ": </dev/tcp/$1/$2"; }
			reaches %[1]s 22 && ! reaches %[1]s 10250 && ! reaches %[2]s 8080`, six.Address, pod))
	})
	o.step("an operator without IPv6 comes in through another server", func(o *operator) {
		defer o.gatewayRules("noipv6", "chain out { type filter hook output priority 0; ip6 daddr "+six.Address+" tcp dport 22 reject; }")()
		o.settled(1, 1, 2)
	})
	o.step("Kubernetes' own dual-stack tests pass", func(o *operator) {
		o.kubectl("delete", "pods,services", "-l", "app", "--wait=false")
		passed, failed := o.runKubernetesTests("--label-filter=Feature: containsAny IPv6DualStack && !(Feature: containsAny SCTPConnectivity)", "--procs=6", "--timeout=1h")
		if o.Logf("%d passed", passed); len(failed) > 0 || passed < 20 && *focus == "" {
			o.Fatalf("want at least 20 to run, and none to fail:\n%s", strings.Join(failed, "\n"))
		}
	})
}
