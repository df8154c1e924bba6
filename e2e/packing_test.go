//go:build lab

package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

type workload struct {
	replicas int
	podSpec  string
}

func podRule(kind, app, key string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: %s}}}]}}", kind, key, app)
}

func nodeRule(expression string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{" + expression + "}]}]}}}"
}

func spreadRule(app, key, more string) string {
	return fmt.Sprintf("topologySpreadConstraints: [{maxSkew: 1, topologyKey: %s, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: %s}}, %s}]", key, app, more)
}

// TestPacking holds the autoscaler's model against the real scheduler: every pod that can run does, and no node stays empty.
func TestPacking(t *testing.T) {
	const host, zone = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
	o := newOperator(t, "pack")
	o.clusterFile(`pools:
  - {name: master, roles: [master], count: 1, hetzner: {type: cx23}}
  - {name: worker, roles: [worker], autoscale: {max: 6, idle: 1h}, hetzner: {types: [cx23, cpx22]}}
  - {name: batch, roles: [worker], autoscale: {max: 2, idle: 1h}, taints: ["batch=yes:NoSchedule"], labels: {tier: batch}, kubelet: {maxPods: 5}, %s}`, atOpenStack)
	o.must("create", "-f", "cluster.yaml")
	o.login()
	o.create(fmt.Sprintf(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {%s}}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /tmp},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [hel1]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, sleeper("cpu: 300m", ""), zone))
	daemon := o.start("daemon", "--interval", "5s", "-v")

	small, batch := sleeper("cpu: 10m", ""), "tolerations: [{key: batch, value: 'yes'}], nodeSelector: {tier: batch}"
	claim := func(name string) string {
		return "volumes: [{name: v, persistentVolumeClaim: {claimName: " + name + "}}]"
	}
	unfit := map[string]struct{ podSpec, why string }{
		"beside-daemon": {sleeper("cpu: 1800m", ""), "has too little cpu"},
		"memory":        {sleeper("memory: 500Gi", ""), "has too little memory"},
		"arm":           {small + "nodeSelector: {kubernetes.io/arch: arm64}", "node selector or affinity"},
		"gpu":           {strings.Replace(small, "requests: {cpu: 10m}", "limits: {nvidia.com/gpu: 1}", 1), "has too little nvidia.com/gpu"},
		"intolerant":    {small + "nodeSelector: {tier: batch}", "has the taint batch=yes:NoSchedule"},
		"no-claim":      {small + claim("none"), "its claim none does not exist"},
		"lonely":        {small + podRule("podAffinity", "nobody", host), "pod affinity"},
	}
	for name, pod := range unfit {
		o.create(deployment(name, 1, pod.podSpec))
	}
	for name, pod := range unfit {
		o.awaitEvent(name, pod.why)
	}
	o.equal("servers for pods that fit nowhere", fmt.Sprint(len(o.machines())), "1")

	for i, wave := range []map[string]workload{{
		"large":   {1, sleeper("cpu: 1200m", "")},
		"medium":  {2, sleeper("cpu: 500m, memory: 1Gi", "")},
		"tiny":    {4, small},
		"stored":  {1, small + claim("data")},
		"apart":   {2, small + podRule("podAntiAffinity", "apart", host)},
		"near":    {1, small + podRule("podAffinity", "large", host)},
		"init":    {1, small + fmt.Sprintf(`initContainers: [{name: first, image: %q, command: ["true"], resources: {requests: {cpu: 400m}}}]`, os.Getenv("HK_LAB_IMAGE"))},
		"tainted": {3, small + batch},
	}, {
		"port":    {3, sleeper("cpu: 10m", "ports: [{containerPort: 80, hostPort: 8080}]")},
		"zones":   {3, small + in("worker") + ", " + spreadRule("zones", zone, "minDomains: 3")},
		"hosts":   {4, small + spreadRule("hosts", host, "nodeTaintsPolicy: "+string(corev1.NodeInclusionPolicyHonor))},
		"distant": {3, small + podRule("podAntiAffinity", "distant", zone)},
		"clique":  {2, small + podRule("podAffinity", "clique", zone)},
		"crowd":   {3, small + batch},
	}, {
		"typed":   {1, small + "nodeSelector: {node.kubernetes.io/instance-type: cpx22}"},
		"placed":  {1, sleeper("cpu: 1500m", "") + nodeRule("key: "+zone+", operator: NotIn, values: [fsn1, hel1]")},
		"shy":     {1, small + podRule("podAntiAffinity", "large", host)},
		"topping": {3, sleeper("cpu: 200m", "")},
	}} {
		o.step(fmt.Sprint("wave ", i+1), func(o *operator) {
			var manifests []string
			for name, w := range wave {
				manifests = append(manifests, deployment(name, w.replicas, w.podSpec))
			}
			o.create(strings.Join(manifests, "\n---\n"))
			for _, name := range slices.Sorted(maps.Keys(wave)) {
				o.awaitRunning(name, wave[name].replicas)
			}
			o.awaitRest("master", 1)
			used := o.kubectl("get", "pods", "-l", "app!=agent", "-o", "jsonpath={.items[*].spec.nodeName}")
			nodes := slices.Concat(o.servers("worker"), o.servers("batch"))
			o.Logf("the nodes are %v", nodes)
			o.contains(used, nodes...)
		})
	}
	if strings.Contains(daemon.said(), "kind=failed") {
		o.Error("a change failed")
	}
}
