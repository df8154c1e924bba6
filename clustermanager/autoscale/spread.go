package autoscale

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// spread is a topology spread constraint that the scheduler enforces.
type spread struct {
	*counter
	maxSkew, minDomains int
}

// spreading is what a counter needs to know the emptiest domain.
type spreading struct {
	eligible func(*node) bool
	// started is false until a pod has needed it, since most never do.
	started bool
	// nodes counts the eligible ones by domain, and levels the domains by their number of pods.
	nodes  map[string]int
	levels []int
	// lowest is a level below which there is no domain.
	lowest int
}

func (c *classifier) addSpread(to *constraints, p *corev1.Pod) {
	enforced := slices.DeleteFunc(slices.Clone(p.Spec.TopologySpreadConstraints), func(t corev1.TopologySpreadConstraint) bool { return t.WhenUnsatisfiable != corev1.DoNotSchedule })
	for _, t := range enforced {
		matching := parse(t.LabelSelector)
		for _, key := range t.MatchLabelKeys {
			if value, has := p.Labels[key]; has {
				own, _ := labels.SelectorFromSet(labels.Set{key: value}).Requirements()
				matching = matching.Add(own...)
			}
		}
		if matching.Empty() { // unlike elsewhere, that counts no pod
			matching = labels.Nothing()
		}
		s := spread{counter: c.newCounter(fmt.Sprint(len(c.counters)), t.TopologyKey, []selector{{matching, labels.Nothing(), []string{p.Namespace}}}), maxSkew: int(t.MaxSkew), minDomains: 1}
		if t.MinDomains != nil {
			s.minDomains = int(*t.MinDomains)
		}
		known := map[*corev1.Node]bool{}
		s.spreading = &spreading{nodes: map[string]int{}, eligible: func(n *node) bool {
			is, asked := known[n.Object]
			if !asked {
				is = to.spreadsOver(n, t, enforced)
				known[n.Object] = is
			}
			return is
		}}
		to.spread = append(to.spread, s)
	}
}

// spreadsOver reports whether a node's domain counts for one of the constraints.
func (c *constraints) spreadsOver(n *node, t corev1.TopologySpreadConstraint, all []corev1.TopologySpreadConstraint) bool {
	for _, each := range all {
		if _, has := n.domain(each.TopologyKey); !has {
			return false
		}
	}
	_, tainted := c.untolerated(n.Object)
	return (c.selects(n.Object) || t.NodeAffinityPolicy != nil && *t.NodeAffinityPolicy == corev1.NodeInclusionPolicyIgnore) &&
		(!tainted || t.NodeTaintsPolicy == nil || *t.NodeTaintsPolicy == corev1.NodeInclusionPolicyIgnore)
}

func (m *model) startCounting(c *counter) {
	if c.started {
		return
	}
	c.started, m.counting = true, append(m.counting, c)
	for _, n := range m.nodes {
		c.countNode(n, 1)
		for _, p := range n.pods {
			if slices.Contains(p.selectedBy, c) {
				c.countPod(n, 1)
			}
		}
	}
}

// countNode is for a node without pods.
func (c *counter) countNode(n *node, by int) {
	if !c.eligible(n) {
		return
	}
	domain, _ := n.domain(c.key)
	if c.nodes[domain] += by; c.nodes[domain] == 0 {
		delete(c.nodes, domain)
		c.countLevel(0, -1)
	} else if c.nodes[domain] == by {
		c.countLevel(0, 1)
	}
}

func (s *spreading) countLevel(pods, by int) {
	for len(s.levels) <= pods {
		s.levels = append(s.levels, 0)
	}
	s.levels[pods] += by
	if by > 0 {
		s.lowest = min(s.lowest, pods)
	}
}

// least returns the number of pods in the emptiest domain, of which there must be one.
func (s *spreading) least() int {
	for s.levels[s.lowest] == 0 {
		s.lowest++
	}
	return s.lowest
}

func (s spread) allows(c *class, n *node) bool {
	domain, has := n.domain(s.key)
	skew := s.selected[domain]
	if slices.Contains(c.selectedBy, s.counter) {
		skew++
	}
	if len(s.nodes) >= s.minDomains {
		skew -= s.least()
	}
	return has && skew <= s.maxSkew
}
