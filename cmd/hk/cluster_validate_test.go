package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestValidateNeedsNoCredentialAndNoNetwork(t *testing.T) {
	folder := isolate(t)
	t.Setenv("HCLOUD_TOKEN", "")
	path := filepath.Join(folder, "cluster.yaml")
	line := "cluster validate -f " + path

	write(t, path, validFile+"registries: [{host: ghcr.io, username: ci, password: {fromEnv: HK_UNSET}}]\n")
	if out, errOut := hk(t, 0, line); out != "The file for shop is valid.\n" || !strings.Contains(errOut, "not checked: registries[0].password") {
		t.Errorf("got %s and %s", out, errOut)
	}

	write(t, filepath.Join(folder, "policy.yaml"), "kind: Pod")
	for more, want := range map[string]string{
		"kubernetes: {version: '1.20'}":                            "too old",
		"components: {etcd: 3.4.0}":                                "too old",
		"kubernetes: {audit: {policy: {fromFile: policy.yaml}}}":   "kind: Policy",
		"nodes: {kubelet: {maxPod: 150}}":                          "cluster.yaml:5: nodes.kubelet.maxPod: unknown key: did you mean maxPods?",
		"nodes: {kubelet: {MaxPods: 150}}":                         "spelled like maxPods",
		"nodes: {kubelet: {maxPods: lots}}":                        "cluster.yaml:5: nodes.kubelet.maxPods: Kubernetes reads maxPods as int32, and this is a string",
		"nodes: {kubelet: {maxPods: 500}}":                         "cluster.yaml:5: nodes.kubelet.maxPods: 500 is more than the 256 addresses",
		"nodes: {kubelet: {syncFrequency: often}}":                 `invalid duration "often"`,
		"nodes: {kubelet: {logging: {verbose: 4}}}":                `unknown field "logging.verbose"`,
		"kubernetes: {kubeProxy: {config: {ipvs: {strict: on2}}}}": `unknown field "ipvs.strict"`,
	} {
		write(t, path, validFile+more)
		refused(t, line, want)
	}

	t.Setenv("PATH", "")
	write(t, path, strings.Replace(validFile, "count: 1, hetzner: {}", "terraform: {folder: infra, output: masters}", 1))
	if _, errOut := hk(t, 0, line); !strings.Contains(errOut, "not checked: the hosts of the pool all") {
		t.Errorf("got %s", errOut)
	}

	// Another pod network hands out addresses itself, and a newer Kubernetes may have more fields.
	write(t, path, validFile+"network: {cni: cilium}\nkubernetes: {version: 1.99.0}\nnodes: {kubelet: {maxPods: 500, futureField: 1}}")
	hk(t, 0, line+" --allow-untested-version")
}

func TestOnlyAWholeSavedPlanIsTaken(t *testing.T) {
	path := filepath.Join(isolate(t), "plan.json")
	refused(t, "cluster apply shop --plan "+path, "read the saved plan")
	refused(t, "cluster apply shop --plan=", "read the saved plan")
	for _, content := range []string{"", "{}", `{"digest": "a", "steps": [`, `{"digest": "a", "steps": [null]}`, `{"status": "result", "exitCode": 2}`} {
		write(t, path, content)
		refused(t, "cluster apply shop --plan "+path, "is not a whole plan")
	}
	write(t, path, "\ufeff{\r\n\"digest\": \"a\"}\r\n")
	if _, err := loadPlan(path); err != nil {
		t.Error(err)
	}
}
