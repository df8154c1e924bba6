package autoscale

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A counter knows how many pods of some kind each topology domain has. Kubernetes keeps
// its own code for pod affinity and topology spread inside the scheduler, so it cannot be imported.
type counter struct {
	id  int
	key string
	// selectors must all match a pod for it to count.
	selectors []selector
	// selected counts those pods by domain, and total in all of them.
	selected map[string]int
	total    int
	// repelling counts the pods whose anti-affinity this is.
	repelling map[string]int
	// spreading is set for topology spread, which counts only on some nodes.
	*spreading
}

type selector struct {
	labels, namespaces labels.Selector
	names              []string
}

// parse takes a faulty selector, which the API server lets through only by mistake, to match nothing.
func parse(s *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// domain returns the node's for a topology key. New nodes share their offer's Object, but not its host name.
func (n *node) domain(key string) (string, bool) {
	if key == corev1.LabelHostname {
		return n.name, true
	}
	value, has := n.Object.Labels[key]
	return value, has
}

func (c *classifier) newCounter(name, key string, selectors []selector) *counter {
	made := &counter{id: len(c.counters), key: key, selectors: selectors, selected: map[string]int{}, repelling: map[string]int{}}
	var under [2]string
	requirements, _ := selectors[0].labels.Requirements()
	for _, r := range requirements {
		value, exact := selectors[0].labels.RequiresExactMatch(r.Key())
		if label := [2]string{r.Key(), value}; exact && (under[0] == "" || len(c.byLabel[label]) < len(c.byLabel[under])) {
			under = label
		}
	}
	c.counters[name], c.byLabel[under] = made, append(c.byLabel[under], made)
	return made
}

// selecting returns the counters that count a pod.
func (c *classifier) selecting(p *corev1.Pod) (found []*counter) {
	misses := func(s selector) bool {
		return !slices.Contains(s.names, p.Namespace) && !s.namespaces.Matches(c.namespaces[p.Namespace]) || !s.labels.Matches(labels.Set(p.Labels))
	}
	consider := func(candidates []*counter) {
		for _, candidate := range candidates {
			if !slices.ContainsFunc(candidate.selectors, misses) {
				found = append(found, candidate)
			}
		}
	}
	consider(c.byLabel[[2]string{}])
	for key, value := range p.Labels {
		consider(c.byLabel[[2]string{key, value}])
	}
	slices.SortFunc(found, func(a, b *counter) int { return a.id - b.id })
	return found
}

func (c *classifier) addAffinity(to *constraints, p *corev1.Pod) {
	counterOf := func(key string, terms ...corev1.PodAffinityTerm) *counter {
		name, selectors := fmt.Sprint(p.Namespace, " ", key), []selector{}
		for _, term := range terms {
			s := selector{parse(term.LabelSelector), parse(term.NamespaceSelector), term.Namespaces}
			if term.NamespaceSelector == nil && len(s.names) == 0 {
				s.names = []string{p.Namespace}
			}
			name, selectors = name+term.String(), append(selectors, s)
		}
		if c.counters[name] != nil {
			return c.counters[name]
		}
		return c.newCounter(name, key, selectors)
	}
	if a := p.Spec.Affinity; a != nil && a.PodAffinity != nil {
		// The scheduler counts only the pods that match every term.
		terms := a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		for _, term := range terms {
			to.affinity = append(to.affinity, counterOf(term.TopologyKey, terms...))
		}
	}
	if a := p.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		for _, term := range a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			to.antiAffinity = append(to.antiAffinity, counterOf(term.TopologyKey, term))
		}
	}
}

func (c *counter) countPod(n *node, by int) {
	domain, has := n.domain(c.key)
	if !has || c.spreading != nil && (!c.started || !c.eligible(n)) {
		return
	}
	if c.spreading != nil {
		c.countLevel(c.selected[domain], -1)
		c.countLevel(c.selected[domain]+by, 1)
	}
	c.selected[domain] += by
	c.total += by
}

// repelledFrom reports whether the class's own anti-affinity, or that of a pod near the node, keeps it away.
func (c *class) repelledFrom(n *node) bool {
	for _, counter := range c.antiAffinity {
		if domain, has := n.domain(counter.key); has && counter.selected[domain] > 0 {
			return true
		}
	}
	for _, counter := range c.selectedBy {
		if domain, has := n.domain(counter.key); has && counter.repelling[domain] > 0 {
			return true
		}
	}
	return false
}

// attractedTo lets the first of pods that want to be near each other go anywhere.
func (c *class) attractedTo(n *node) bool {
	near, first := true, true
	for _, counter := range c.affinity {
		domain, has := n.domain(counter.key)
		if !has {
			return false
		}
		near, first = near && counter.selected[domain] > 0, first && counter.total == 0 && slices.Contains(c.selectedBy, counter)
	}
	return near || first
}

// staysTogether reports whether the pods must all be on one node, so that those which it cannot hold stay pending.
func (c *class) staysTogether() bool {
	return slices.ContainsFunc(c.affinity, func(to *counter) bool { return to.key == corev1.LabelHostname && slices.Contains(c.selectedBy, to) })
}
