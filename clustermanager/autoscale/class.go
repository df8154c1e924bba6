package autoscale

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	podresource "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/hk/hk/clustermanager/kube"
)

// A class is pods that are all the same to the scheduler.
type class struct {
	*constraints
	requests []request
	ports    []hostPort
	// selectedBy has the counters whose selectors match its pods.
	selectedBy []*counter
}

type request struct {
	resource int
	amount   int64
}

type hostPort struct {
	address  string
	protocol corev1.Protocol
	port     int32
}

func (p hostPort) conflicts(other hostPort) bool {
	const everywhere = "0.0.0.0"
	a, b := cmp.Or(p.address, everywhere), cmp.Or(other.address, everywhere)
	return p.port == other.port && p.protocol == other.protocol && (a == b || a == everywhere || b == everywhere)
}

// constraints are what pods ask of a node, and of the other pods near it.
type constraints struct {
	nodeAffinity nodeaffinity.RequiredNodeAffinity
	tolerations  []corev1.Toleration
	volumes      volumeNeeds
	// verdicts has the answers of admits.
	verdicts map[*corev1.Node]string

	affinity, antiAffinity []*counter
	spread                 []spread
}

// admits says why a node's labels or taints rule the pods out, or returns "".
func (c *constraints) admits(n *corev1.Node) string {
	why, known := c.verdicts[n]
	if known {
		return why
	}
	if !c.selects(n) {
		why = "does not match the pod's node selector or affinity"
	} else if taint, found := c.untolerated(n); found {
		why = "has the taint " + taint.ToString()
	} else if !c.volumes.allow(n) {
		why = "is not where the pod's volumes are"
	}
	c.verdicts[n] = why
	return why
}

func (c *constraints) selects(n *corev1.Node) bool {
	matches, _ := c.nodeAffinity.Match(n) // the scheduler also takes a faulty term for no match
	return matches
}

func (c *constraints) untolerated(n *corev1.Node) (corev1.Taint, bool) {
	forbids := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	return scheduling.FindMatchingUntoleratedTaint(klog.Logger{}, n.Spec.Taints, c.tolerations, forbids, true)
}

// classifier sorts pods into classes.
type classifier struct {
	storage
	budgets    []policyv1.PodDisruptionBudget
	namespaces map[string]labels.Set
	// resources are those that any pod asks for, and shortages has the words for the lack of each.
	resources []corev1.ResourceName
	shortages []string

	constraints map[string]*constraints
	counters    map[string]*counter
	// byLabel has each counter under one label that it requires, or under "".
	byLabel map[[2]string][]*counter
}

func newClassifier(w kube.Workload) *classifier {
	c := &classifier{
		storage: newStorage(w), budgets: w.Budgets, namespaces: map[string]labels.Set{},
		constraints: map[string]*constraints{}, counters: map[string]*counter{}, byLabel: map[[2]string][]*counter{},
	}
	for _, namespace := range w.Namespaces {
		c.namespaces[namespace.Name] = namespace.Labels
	}
	return c
}

// classify returns each pod's class.
func (c *classifier) classify(pods []*corev1.Pod) []*class {
	// A pod's class depends on the selectors of all others.
	all := make([]*constraints, len(pods))
	for i, p := range pods {
		all[i] = c.constraintsOf(p)
	}
	type key struct {
		*constraints
		rest string
	}
	classes, known := make([]*class, len(pods)), map[key]*class{}
	for i, p := range pods {
		next := class{constraints: all[i], requests: c.requestsOf(p, all[i].volumes), ports: portsOf(p), selectedBy: c.selecting(p)}
		k := key{all[i], next.digest()}
		if known[k] == nil {
			known[k] = new(next)
		}
		classes[i] = known[k]
	}
	return classes
}

func (c *class) digest() string {
	text := binary.AppendUvarint(nil, uint64(len(c.requests)))
	for _, r := range c.requests {
		text = binary.AppendVarint(binary.AppendVarint(text, int64(r.resource)), r.amount)
	}
	for _, counter := range c.selectedBy {
		text = binary.AppendVarint(text, int64(counter.id))
	}
	if len(c.ports) > 0 {
		text = fmt.Append(binary.AppendVarint(text, -1), c.ports)
	}
	return string(text)
}

func (c *classifier) constraintsOf(p *corev1.Pod) *constraints {
	volumes := c.needsOf(p)
	asked := corev1.PodSpec{NodeSelector: p.Spec.NodeSelector, Affinity: p.Spec.Affinity, Tolerations: p.Spec.Tolerations, TopologySpreadConstraints: p.Spec.TopologySpreadConstraints}
	encoded, _ := asked.Marshal() // it fails for no value
	parts := []string{p.Namespace, volumes.key, string(encoded)}
	for _, s := range p.Spec.TopologySpreadConstraints {
		for _, label := range s.MatchLabelKeys {
			parts = append(parts, p.Labels[label])
		}
	}
	key := strings.Join(parts, "\n")
	if c.constraints[key] == nil {
		made := &constraints{nodeAffinity: nodeaffinity.GetRequiredNodeAffinity(p), tolerations: p.Spec.Tolerations, volumes: volumes, verdicts: map[*corev1.Node]string{}}
		c.addAffinity(made, p)
		c.addSpread(made, p)
		c.constraints[key] = made
	}
	return c.constraints[key]
}

func (c *classifier) requestsOf(p *corev1.Pod, volumes volumeNeeds) []request {
	asked := podresource.PodRequests(p, podresource.PodResourcesOptions{UseStatusResources: true})
	requests := []request{{c.indexOf(corev1.ResourcePods), 1}}
	for name, quantity := range asked {
		if amount := amountOf(name, quantity); amount > 0 {
			requests = append(requests, request{c.indexOf(name), amount})
		}
	}
	for driver, count := range volumes.attached {
		requests = append(requests, request{c.indexOf(kube.Attachable(driver)), count})
	}
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(c.resources[a.resource], c.resources[b.resource]) })
	return requests
}

func (c *classifier) indexOf(name corev1.ResourceName) int {
	if i := slices.Index(c.resources, name); i >= 0 {
		return i
	}
	c.resources, c.shortages = append(c.resources, name), append(c.shortages, "has too little "+string(name))
	return len(c.resources) - 1
}

// amountOf counts in the scheduler's units.
func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// withDefaultRequests does for a template what the API server does for a pod: a limit stands in for a missing request.
func withDefaultRequests(template corev1.PodSpec) corev1.PodSpec {
	spec := *template.DeepCopy()
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			r := &containers[i].Resources
			requests := corev1.ResourceList{}
			maps.Copy(requests, r.Limits)
			maps.Copy(requests, r.Requests)
			r.Requests = requests
		}
	}
	return spec
}

func portsOf(p *corev1.Pod) (ports []hostPort) {
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if p.Spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort > 0 {
				ports = append(ports, hostPort{port.HostIP, cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostPort})
			}
		}
	}
	for i := range p.Spec.Containers {
		add(&p.Spec.Containers[i])
	}
	for i := range p.Spec.InitContainers {
		if policy := p.Spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			add(&p.Spec.InitContainers[i])
		}
	}
	return ports
}
