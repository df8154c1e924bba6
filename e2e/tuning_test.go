//go:build lab

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/hetznerapi"
)

const corefile = `kubernetes:
  coreDNS:
    corefile: |
      .:53 {
        health
        ready
        kubernetes cluster.local in-addr.arpa
        %s
      }`

// TestTuning sets what is beneath Kubernetes, rightly and wrongly, on servers made from a snapshot.
func TestTuning(t *testing.T) {
	o := newOperator(t, "tune")
	o.clusterFile(`metrics: {controlPlane: true}
etcd: {flags: {quota-backend-bytes: "4000000000"}}
nodes:
  files: [{path: /usr/local/bin/noting-runc, mode: "0755", content: "#!/bin/sh\ntouch /run/noted\nexec runc \"$@\"\n"}]
  runtimes: [{name: noting, binary: /usr/local/bin/noting-runc}]
pools:
  - {name: master, roles: [master], count: 1, hetzner: {image: "%d"}}`, hetznerapi.Snapshot)
	o.must("create", "-f", "cluster.yaml")
	master := o.settled(1, 1, 0).Nodes[0]
	o.login()
	o.create(fmt.Sprintf(`{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: noting}, handler: noting}
---
{apiVersion: v1, kind: Pod, metadata: {name: asks}, spec: {runtimeClassName: noting, %s}}`, podSpec(os.Getenv("HK_LAB_IMAGE"))))
	o.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/asks")
	o.on(master.Name, "test -e /run/noted")
	inPod := func(script string) result { return o.tryKubectl("", "exec", "asks", "--", "sh", "-c", script) }
	quota := func() string {
		return inPod("wget -qO- http://" + master.MeshAddress + ":2381/metrics | grep ^etcd_server_quota_backend_bytes").stdout
	}

	o.step("a pod reaches the control plane's metrics, and the outside does not", func(o *operator) {
		o.contains(quota(), "4e+09")
		o.contains(inPod("wget -qO- http://"+master.MeshAddress+":10249/metrics").stdout, "kubeproxy_")
		for _, port := range []int{2381, 10249, 10257, 10259} {
			labCheck(o.T, inPod(fmt.Sprint("nc -w 2 ", master.MeshAddress, " ", port, " </dev/null")).err())
			if labAnswers(master.Address, port) {
				o.Errorf("port %d is open to the outside", port)
			}
		}
	})
	o.step("etcd keeps its old flags if it refuses new ones", func(o *operator) {
		apply := []string{"apply", "-f", "cluster.yaml", "--yes"}
		o.editFile("quota-backend-bytes", "quota-backend-byte")
		o.contains(o.exits(1, apply...), "has no flag --quota-backend-byte")
		o.editFile(`quota-backend-byte: "4000000000"`, "quota-backend-bytes: plenty")
		o.contains(o.exits(1, apply...), "has its old ones again")
		o.eventually("the old quota", func() error { return same(quota(), "etcd_server_quota_backend_bytes 4e+09\n") })
		o.editFile("plenty", `"3000000000"`)
		o.applyFile()
		o.eventually("the new quota", func() error { return same(quota(), "etcd_server_quota_backend_bytes 3e+09\n") })
	})
	o.step("so does CoreDNS, and kubeadm's comes back", func(o *operator) {
		stored := func() string {
			return o.kubectl("-n", "kube-system", "get", "configmap", "coredns", "-o", "jsonpath={.data.Corefile}")
		}
		original := stored()
		undo := o.extendFile(fmt.Sprintf(corefile, "nonesuch"))
		o.contains(o.exits(1, "apply", "-f", "cluster.yaml", "--yes"), "nonesuch", "has its old one again")
		o.equal("the Corefile", stored(), original)
		undo()
		undo = o.extendFile(fmt.Sprintf(corefile, "log"))
		o.applyFile()
		o.settled(1, 1, 0)
		o.eventually("a logged question", func() error {
			inPod("nslookup -type=a kubernetes.default.svc.cluster.local")
			return same(fmt.Sprint(strings.Contains(o.kubectl("-n", "kube-system", "logs", "-l", "k8s-app=kube-dns"), "A IN kubernetes.default")), "true")
		})
		undo()
		o.applyFile()
		o.equal("the Corefile", stored(), original)
	})
}
