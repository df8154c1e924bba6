//go:build lab

package e2e

import (
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// BenchmarkAutoscale times a pod from its creation to its running on a new node, with and without a spare, beside a plain add-worker.
func BenchmarkAutoscale(b *testing.B) {
	o := newOperator(b, "bench")
	o.clusterFile(`pools:
  - {name: master, roles: [master], count: 1, hetzner: {type: cx23}}
  - {name: fixed, roles: [worker], hetzner: {type: cx23}}
  - {name: cold, roles: [worker], autoscale: {max: 1}, hetzner: {type: cx23}}
  - {name: warm, roles: [worker], autoscale: {max: 2}, spares: {count: 1, images: [%q]}, hetzner: {type: cx23}}`, os.Getenv("HK_LAB_IMAGE"))
	o.must("create", "-f", "cluster.yaml")
	o.login()
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig())
	labCheck(b, err)
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("default")
	daemon := o.start("daemon", "-v")
	o.says(daemon, "listening")

	var plain, cold, warm costs
	runPod := func(pool string) {
		made, err := pods.Create(b.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pool}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{"hk/pool": pool}, TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []corev1.Container{{Name: "main", Image: os.Getenv("HK_LAB_IMAGE"), Command: []string{"sleep", "9999"}}},
		}}, metav1.CreateOptions{})
		labCheck(b, err)
		changes, err := pods.Watch(b.Context(), metav1.ListOptions{ResourceVersion: made.ResourceVersion, TimeoutSeconds: new(int64(180))})
		labCheck(b, err)
		defer changes.Stop()
		for change := range changes.ResultChan() {
			if p, is := change.Object.(*corev1.Pod); is && p.Status.Phase == corev1.PodRunning {
				return
			}
		}
		b.Fatalf("the pod did not come to run in the pool %s", pool)
	}
	measure := func(c *costs, pool string, servers int, work func()) {
		time.Sleep(5 * time.Second) // for what the last one has left to do
		c.add(pool, work)
		o.awaitRest(pool, servers)
		o.kubectl("delete", "pod", pool, "--ignore-not-found")
		o.must("scale", "--pool", pool, "--count", "0", "--yes")
	}
	for range *runs {
		measure(&plain, "fixed", 1, func() { o.must("add-worker", "--pool", "fixed") })
		measure(&cold, "cold", 1, func() { runPod("cold") })
		measure(&warm, "warm", 2, func() { runPod("warm") })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cold.against(plain, "Without a spare"), "cold-ratio")
	b.ReportMetric(warm.against(plain, "With a running spare"), "spare-ratio")
}
