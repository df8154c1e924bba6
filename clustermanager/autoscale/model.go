package autoscale

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hk/hk/clustermanager/kube"
)

// model answers what the scheduler's filters would, for a cluster in which pods and nodes can be added and taken away.
type model struct {
	*classifier
	// known has every machine of the input, and nodes those that the scheduler sees.
	known, nodes []*node
	// pending has the pods that the scheduler could not place.
	pending []*queue
	daemons []daemon
	// counting has the counters of topology spread that are in use, and so kept up to date.
	counting []*counter
}

type node struct {
	Node
	name string
	// closed takes no pods.
	closed bool
	// size and free have an amount for each of the classifier's resources.
	size, free []int64
	pods       []pod
	// usage is the largest share of any resource that its pods ask for.
	usage float64
}

// A pod that only the model has placed has no object.
type pod struct {
	*class
	object *corev1.Pod
	// stays is true for the pods of DaemonSets and static ones, which go with their node.
	stays bool
}

type daemon struct {
	*class
	uid types.UID
}

// queue is the pending pods of one class that have no place yet.
type queue struct {
	*class
	pods []*corev1.Pod
	// passed counts the first nodes, which will never take one. That holds while pods are only added.
	passed int
	worth  float64
}

func newModel(in Input) *model {
	var pods []*corev1.Pod
	for i := range in.Workload.Pods {
		// The room of a pod that is ending is about to be free.
		if p := &in.Workload.Pods[i]; p.DeletionTimestamp == nil && (nodeOf(p) != "" || kube.Unschedulable(p) && !kube.StaysOnNode(p)) {
			pods = append(pods, p)
		}
	}
	actual := len(pods)
	for _, set := range in.Workload.DaemonSets {
		pods = append(pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Labels: set.Spec.Template.Labels}, Spec: withDefaultRequests(set.Spec.Template.Spec)})
	}
	m := &model{classifier: newClassifier(in.Workload)}
	classes := m.classify(pods)
	for i, set := range in.Workload.DaemonSets {
		m.daemons = append(m.daemons, daemon{classes[actual+i], set.UID})
	}

	byName, queues := map[string]*node{}, map[*class]*queue{}
	for _, known := range in.Nodes {
		n := m.newNode(known)
		if m.known = append(m.known, n); !n.Spare {
			m.nodes, byName[n.name] = append(m.nodes, n), n
		}
	}
	for i, p := range pods[:actual] {
		if c := classes[i]; nodeOf(p) == "" {
			if queues[c] == nil {
				queues[c] = &queue{class: c}
				m.pending = append(m.pending, queues[c])
			}
			queues[c].pods = append(queues[c].pods, p)
		} else if n := byName[nodeOf(p)]; n != nil {
			m.place(pod{c, p, kube.StaysOnNode(p)}, n)
		}
	}
	for _, n := range m.nodes {
		m.placeDaemons(n)
	}
	return m
}

// nodeOf counts a pod that is preempting others as on their node already.
func nodeOf(p *corev1.Pod) string {
	if p.Spec.NodeName != "" {
		return p.Spec.NodeName
	}
	return p.Status.NominatedNodeName
}

func (m *model) newNode(known Node) *node {
	n := &node{Node: known, name: known.Object.Name, closed: known.Phase > Starting, size: make([]int64, len(m.resources))}
	for i, name := range m.resources {
		has, listed := known.Object.Status.Allocatable[name]
		if n.size[i] = amountOf(name, has); !listed && strings.HasPrefix(string(name), corev1.ResourceAttachableVolumesPrefix) {
			n.size[i] = math.MaxInt32
		}
	}
	n.free = slices.Clone(n.size)
	return n
}

// placeDaemons gives a node the pods of the DaemonSets that it lacks.
func (m *model) placeDaemons(n *node) {
	for _, d := range m.daemons {
		has := func(p pod) bool {
			return p.stays && p.object != nil && metav1.GetControllerOfNoCopy(p.object) != nil && metav1.GetControllerOfNoCopy(p.object).UID == d.uid
		}
		if d.admits(n.Object) == "" && !slices.ContainsFunc(n.pods, has) {
			m.place(pod{class: d.class, stays: true}, n)
		}
	}
}

// add shows an empty node to the scheduler.
func (m *model) add(n *node) {
	m.nodes = append(m.nodes, n)
	for _, c := range m.counting {
		c.countNode(n, 1)
	}
}

// clear takes a node's pods off it, and returns them.
func (m *model) clear(n *node) []pod {
	pods := slices.Clone(n.pods)
	for range pods {
		m.unplace(n)
	}
	return pods
}

func (m *model) remove(n *node) {
	m.clear(n)
	for _, c := range m.counting {
		c.countNode(n, -1)
	}
	for i, other := range slices.Backward(m.nodes) {
		if other == n {
			m.nodes = slices.Delete(m.nodes, i, i+1)
			break
		}
	}
}

func (m *model) place(p pod, n *node) {
	n.pods = append(n.pods, p)
	p.count(n, 1)
}

// unplace undoes the last place on a node.
func (m *model) unplace(n *node) {
	last := len(n.pods) - 1
	n.pods[last].count(n, -1)
	n.pods = n.pods[:last]
}

func (c *class) count(n *node, by int) {
	for _, r := range c.requests {
		n.free[r.resource] -= int64(by) * r.amount
	}
	n.usage = 0
	for i, size := range n.size {
		if size > 0 {
			n.usage = max(n.usage, 1-float64(n.free[i])/float64(size))
		}
	}
	for _, counter := range c.selectedBy {
		counter.countPod(n, by)
	}
	for _, counter := range c.antiAffinity {
		if domain, has := n.domain(counter.key); has {
			counter.repelling[domain] += by
		}
	}
}

// refusal says why a node cannot take a pod, and is empty if it can.
func (m *model) refusal(c *class, n *node) string {
	if why := m.lastingRefusal(c, n); why != "" {
		return why
	}
	return m.passingRefusal(c, n)
}

func (m *model) shortage(c *class, n *node) string {
	for _, r := range c.requests {
		if n.free[r.resource] < r.amount {
			return m.shortages[r.resource]
		}
	}
	return ""
}

// lastingRefusal is one that no further pod or node could lift.
func (m *model) lastingRefusal(c *class, n *node) string {
	if why := m.shortage(c, n); why != "" {
		return why
	} else if n.closed {
		return "takes no pods"
	} else if why := c.admits(n.Object); why != "" {
		return why
	}
	for _, port := range c.ports {
		if slices.ContainsFunc(n.pods, func(p pod) bool { return slices.ContainsFunc(p.ports, port.conflicts) }) {
			return "would have the pod's host port in use"
		}
	}
	if c.repelledFrom(n) {
		return "is ruled out by pod anti-affinity"
	}
	return ""
}

func (m *model) passingRefusal(c *class, n *node) string {
	if !c.attractedTo(n) {
		return "is ruled out by pod affinity"
	}
	for _, s := range c.spread {
		if m.startCounting(s.counter); !s.allows(c, n) {
			return "is ruled out by topology spread"
		}
	}
	return ""
}

// firstFit returns the first node that takes a pod of the queue, or nil.
func (m *model) firstFit(q *queue) *node {
	for i := q.passed; i < len(m.nodes); i++ {
		if n := m.nodes[i]; m.lastingRefusal(q.class, n) == "" {
			if m.passingRefusal(q.class, n) == "" {
				return n
			}
		} else if i == q.passed {
			q.passed++
		}
	}
	return nil
}

func (n *node) isEmpty() bool {
	return !slices.ContainsFunc(n.pods, func(p pod) bool { return !p.stays })
}

func (n *node) serverType() string { return n.Object.Labels[corev1.LabelInstanceTypeStable] }
