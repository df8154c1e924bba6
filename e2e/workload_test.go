//go:build lab

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// login exports a kubeconfig, which kubectl then uses.
func (o *operator) login() {
	o.Helper()
	o.must("kubeconfig", o.name)
}

func (o *operator) kubeconfig() string {
	return filepath.Join(o.hkHome(), "kubeconfigs", o.name, "kubeconfig")
}

func (o *operator) tryKubectl(stdin string, args ...string) result {
	o.Helper()
	return o.run(stdin, "kubectl", append([]string{"--kubeconfig", o.kubeconfig()}, args...)...)
}

func (o *operator) kubectl(args ...string) string {
	o.Helper()
	r := o.tryKubectl("", args...)
	if r.code != 0 {
		o.Fatalf("kubectl %q: %v\n%s", args, r.err(), o.tryKubectl("", "get", "pods", "-A", "-o", "wide").stdout)
	}
	return strings.TrimSpace(r.stdout)
}

func (o *operator) create(manifest string) {
	o.Helper()
	// The default service account appears a moment after the cluster does.
	o.eventually("the manifest to be accepted", func() error { return o.tryKubectl(manifest, "apply", "-f", "-").err() })
}

// secretText is what pods serve to each other, and what a capture must not show.
const secretText = "a-secret-between-pods"

// podSpec serves secretText and 10 MB of zeros on port 8080.
func podSpec(image string) string {
	return fmt.Sprintf(`terminationGracePeriodSeconds: 5, containers: [{name: web, image: %q,
    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}, lifecycle: {preStop: {sleep: {seconds: 3}}},
    command: [sh, -c, "mkdir -p /www; echo %s >/www/index.html; dd if=/dev/zero of=/www/big bs=1M count=10; echo serving; exec httpd -f -p 8080 -h /www"]}]`,
		image, secretText)
}

// servePod starts a pod on a node, behind a Service of the same name.
func (o *operator) servePod(name, node, image string) {
	o.Helper()
	o.create(podAndService(name, node, image))
}

func podAndService(name, node, image string) string {
	return fmt.Sprintf(`
{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, spec: {nodeName: %[2]s, tolerations: [{operator: Exists, effect: NoSchedule}], %[3]s}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {type: NodePort, selector: {app: %[1]s}, ports: [{port: 80, targetPort: 8080}]}}
`, name, node, podSpec(image))
}

// podsTalk starts a pod on each node. Each fetches from the next by its Service's name.
func (o *operator) podsTalk(nodes ...string) {
	o.Helper()
	o.login()
	for _, node := range nodes {
		o.servePod("on-"+node, node, os.Getenv("HK_LAB_IMAGE"))
	}
	for i, node := range nodes {
		o.fetches("on-"+node, "on-"+nodes[(i+1)%len(nodes)])
	}
}

// fetches checks a small and a large transfer from a pod to a Service.
func (o *operator) fetches(pod, service string) {
	o.Helper()
	script := fmt.Sprintf("wget -qO- -T 3 http://%[1]s.default/ && wget -qO- -T 20 http://%[1]s.default.svc.cluster.local/big | wc -c", service)
	o.eventually(pod+" to fetch from "+service, func() error {
		r := o.tryKubectl("", "exec", pod, "--", "sh", "-c", script)
		if r.code == 0 && r.stdout != secretText+"\n10485760\n" {
			return fmt.Errorf("got %q", r.stdout)
		}
		return r.err()
	})
}

// processes identifies all that hk runs on the cluster's machines, to show that nothing restarted.
func (o *operator) processes() string {
	o.Helper()
	var all []string
	for _, m := range o.machines() {
		all = append(all, m.Name+"\n"+o.on(m.Name, "pgrep -l '^(etcd|kube|containerd$|haproxy|wireguard)' || true"))
	}
	return strings.Join(all, "\n")
}
