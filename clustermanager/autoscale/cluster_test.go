package autoscale

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hk/hk/provisioner"
)

const (
	hostKey = corev1.LabelHostname
	zoneKey = corev1.LabelTopologyZone
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// cluster is an Input that a test builds up.
type cluster struct {
	Input
	made int
}

// newCluster has the pool w, which sells small nodes with 2 CPUs and large ones with 8, in the zones a and b.
func newCluster() *cluster {
	c := &cluster{Input: Input{Now: noon, Budget: Unlimited}}
	c.addPool("w", nil, offer("small", 2, 400), offer("large", 8, 1200))
	return c
}

func offer(name string, cpus int, cents int64) provisioner.Quote {
	return provisioner.Quote{Type: name, Arch: "amd64", Size: provisioner.Size{CPUs: cpus, MemoryMiB: cpus * 2048}, Monthly: provisioner.Price{Cents: cents, Currency: "EUR"}}
}

func (c *cluster) addPool(name string, edit func(*corev1.Node), quotes ...provisioner.Quote) {
	pool := Pool{Name: name, Autoscaled: true, Max: 1000, Idle: 10 * time.Minute}
	for _, q := range quotes {
		for _, q.Location = range []string{"a", "b"} {
			object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "new", Labels: map[string]string{"pool": name, corev1.LabelInstanceTypeStable: q.Type, zoneKey: q.Location, corev1.LabelArchStable: q.Arch}}}
			object.Status.Allocatable = corev1.ResourceList{
				"cpu": *resource.NewQuantity(int64(q.Size.CPUs), ""), "memory": *resource.NewQuantity(int64(q.Size.MemoryMiB)<<20, ""),
				"pods": resource.MustParse("110"), "gpu": *resource.NewQuantity(int64(q.Size.GPUs), ""),
			}
			if edit != nil {
				edit(object)
			}
			pool.Offers = append(pool.Offers, Offer{q, object})
		}
	}
	c.Pools = append(c.Pools, pool)
}

// addNode makes one of an offer. The pointer lasts until the next.
func (c *cluster) addNode(pool string, o Offer) *Node {
	c.made++
	object := o.Object.DeepCopy()
	object.Name = fmt.Sprint("n", c.made)
	object.Labels[hostKey] = object.Name
	c.Nodes = append(c.Nodes, Node{Object: object, Pool: pool, Location: o.Location, Monthly: o.Monthly})
	return &c.Nodes[len(c.Nodes)-1]
}

// small adds such a node in the zone a.
func (c *cluster) small() *Node { return c.addNode("w", c.Pools[0].Offers[0]) }

// pods adds pending ones.
func (c *cluster) pods(app string, count int, cpu string, edits ...func(*corev1.Pod)) {
	for range count {
		p := corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: fmt.Sprint(app, "-", len(c.Workload.Pods)), Labels: map[string]string{"app": app},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}},
		}}
		p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}}}
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		for _, edit := range edits {
			edit(&p)
		}
		c.Workload.Pods = append(c.Workload.Pods, p)
	}
}

func on(name string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Spec.NodeName = name } }

func selecting(key, value string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{key: value} }
}

func ofApp(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func awayFrom(app, key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: ofApp(app)}}}}
	}
}

func near(app, key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: ofApp(app)}}}}
	}
}

func spreadOver(key string, minDomains int32) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: key, MinDomains: &minDomains, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: ofApp(p.Labels["app"])}}
	}
}

func withPort(p *corev1.Pod) { p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} }

func tolerant(p *corev1.Pod) {
	p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

func tainted(n *corev1.Node) {
	n.Spec.Taints = []corev1.Taint{{Key: "special", Effect: corev1.TaintEffectNoSchedule}}
}

func (n *Node) unneededSince(since time.Time) {
	n.Object.Annotations = map[string]string{"hk/unneeded-since": since.Format(time.RFC3339)}
}

// outline has a decision's actions in few words, such as "order w 2 small a, take-spare n1".
func outline(d Decision) string {
	var lines []string
	for _, a := range d.Actions {
		if line := fmt.Sprint(a.Verb, " ", strings.Join(a.Nodes, " ")); a.Count == 0 {
			lines = append(lines, line)
		} else {
			lines = append(lines, fmt.Sprint(line, a.Pool, " ", a.Count, " ", a.Offer.Type, " ", a.Offer.Location))
		}
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), ", ")
}

// reasons has all that a decision says about what it does not do.
func reasons(d Decision) string {
	lines := slices.Concat(d.Notes, slices.Sorted(maps.Keys(d.Unneeded)))
	for _, u := range d.Unplaced {
		lines = append(lines, u.String())
	}
	return strings.Join(lines, "\n")
}
