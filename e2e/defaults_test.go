//go:build lab

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/artifacts"
)

// TestDefaults is the README's first cluster, on the versions that hk chooses, and then a restore of it.
func TestDefaults(t *testing.T) {
	o := newOperator(t, "plain").withDefaultAddons()
	o.needsDefaults()
	master, worker := o.node("master", 1), o.node("worker", 2)

	o.step("create, add-worker and kubeconfig", func(o *operator) {
		out := o.must("create", o.name, "--ha", "--isolated-etcd")
		if strings.Contains(os.Getenv("HK_NODES_KUBELET"), "failCgroupV1") {
			o.contains(out, master+" uses cgroup v1")
		}
		o.must("add-worker", o.name)
		o.runs(artifacts.NewestKubernetes, o.settled(3, 3, 2))
		o.podsTalk(master, o.node("worker", 1), worker)
		o.must("doctor")
	})
	o.step("backup and restore", func(o *operator) {
		o.kubectl("create", "secret", "generic", "plans", "--from-literal", "text="+secretText)
		backup := o.backUp()
		o.kubectl("create", "configmap", "too-late")
		o.must("backup", "restore", o.name, "--yes", "--from", backup)
		o.runs(artifacts.NewestKubernetes, o.settled(3, 3, 2))
		o.restored()
		o.podsTalk(o.node("master", 2), worker)
	})
}

// TestDefaultsUpgrade takes a cluster from past its end of life to the newest version, under writes.
func TestDefaultsUpgrade(t *testing.T) {
	o := newOperator(t, "climb").withDefaultAddons()
	o.needsDefaults()
	o.buildKubernetes(artifacts.OlderKubernetes, artifacts.PreviousKubernetes)
	worker := o.node("worker", 1)
	o.clusterFile("kubernetes: {version: %s}\npools:\n  - {name: master, roles: [master], count: 3, hetzner: {}}\n  - {name: worker, roles: [worker], count: 1, hetzner: {}}", artifacts.KubernetesVersion)
	o.contains(o.must("create", "-f", "cluster.yaml"), "Kubernetes 1.34 has had no security fixes")
	o.podsTalk(o.node("master", 1))

	o.step("two minors at once, killed in the first", func(o *operator) {
		upgrade := []string{"upgrade", "--kubernetes-version", "1.36"}
		o.contains(o.exits(2, upgrade...), "from 1.34.3 to "+artifacts.OlderKubernetes+", then to "+artifacts.PreviousKubernetes, "--yes")
		w := o.startWriting(worker)
		o.killAt(os.Kill, o.node("master", 2), "control plane", append(upgrade, "--yes")...)
		o.must(append(upgrade, "--yes")...)
		o.finishClean(w)
		o.runs(artifacts.PreviousKubernetes, o.settled(3, 3, 1))
	})
	o.step("the next step", func(o *operator) {
		o.contains(o.exits(2, "upgrade"), "from "+artifacts.PreviousKubernetes+" to "+artifacts.NewestKubernetes, "--yes")
		w := o.startWriting(worker)
		o.must("upgrade", "--yes")
		o.finishClean(w)
		o.runs(artifacts.NewestKubernetes, o.settled(3, 3, 1))
		o.podsTalk(o.node("master", 2), worker)
	})
}

// needsDefaults fails unless hk-lab exec was given --defaults.
func (o *operator) needsDefaults() {
	o.Helper()
	if os.Getenv("HK_COMPONENTS_ETCD") != "" && os.Getenv("HK_KUBERNETES_VERSION") == artifacts.KubernetesVersion {
		o.Fatal("this scenario runs under hk-lab exec --defaults")
	}
}

// runs checks the version of every kubelet, API server and kube-proxy.
func (o *operator) runs(version string, s status) {
	o.Helper()
	for _, name := range append(s.with("master"), s.with("worker")...) {
		o.equal("the kubelet of "+name, s.node(name).Kubelet, "v"+version)
	}
	for _, name := range s.with("master") {
		var answer struct{ GitVersion string }
		labCheck(o.T, json.Unmarshal([]byte(o.on(name, "curl -fsSk https://127.0.0.1:6443/version")), &answer))
		o.equal("the API server of "+name, answer.GitVersion, "v"+version)
	}
	o.login()
	o.contains(o.kubectl("-n", "kube-system", "get", "daemonset", "kube-proxy", "-o", "jsonpath={..image}"), ":v"+version)
}

// fetch is curl without a time limit, since the lab builds some things at the first request.
func (o *operator) fetch(args ...string) error {
	if out, err := o.command(o.Context(), "curl", append([]string{"-fsS"}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("curl %q: %w: %s", args, err, out)
	}
	return nil
}

// buildImages has the lab build images now, for which a node would not wait.
func (o *operator) buildImages(references ...string) {
	o.Helper()
	for _, reference := range references {
		labCheck(o.T, o.fetch(os.Getenv("HK_MIRRORS_IMAGES")+"/v2/"+strings.Replace(reference, ":", "/manifests/", 1)))
	}
}

func (o *operator) buildKubernetes(versions ...string) {
	o.Helper()
	for _, version := range versions {
		o.buildImages("kube-apiserver:v" + version)
	}
}
