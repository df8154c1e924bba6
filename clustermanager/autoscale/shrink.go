package autoscale

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hk/hk/clustermanager/kube"
)

const (
	// lastMinutes is the part of a billed hour in which a server may go. It leaves time for the drain.
	lastMinutes = 10 * time.Minute
	// mostDrains bounds the nodes with pods that one decision removes. They are drained in turn.
	mostDrains = 10
)

func (p *planner) removeLost() {
	for _, pool := range p.pools {
		for _, n := range pool.members {
			if n.Phase == Lost {
				p.record(Action{Verb: Remove, Pool: pool.Name, Reason: ServerLost, Nodes: []string{n.name}})
			}
		}
	}
}

// shrink finds nodes whose pods fit on those that stay, all at the same time, and removes the ones that have been so for long enough.
func (p *planner) shrink() {
	if slices.ContainsFunc(p.known, func(n *node) bool { return !n.Spare && n.Phase != Ready && n.Phase != Unavailable }) {
		return
	}
	p.Unneeded = map[string]time.Time{}
	candidates, poolOf := []*node{}, map[*node]*pool{}
	for _, pool := range p.pools {
		for _, n := range pool.members {
			if pool.Autoscaled && !n.Spare && n.Phase == Ready {
				candidates, poolOf[n] = append(candidates, n), pool
			}
		}
	}
	since := func(n *node) time.Time { return cmp.Or(kube.Node{Object: n.Object}.UnneededSince(), p.now) }
	// Those that were unneeded before come first, so that the choice holds from one decision to the next.
	slices.SortFunc(candidates, func(a, b *node) int {
		return cmp.Or(since(a).Compare(since(b)), cmp.Compare(a.usage, b.usage), cmp.Compare(b.name, a.name))
	})
	drains, budgets := 0, p.exhaustedBudgets()
	for _, n := range candidates {
		pool, hasPods := poolOf[n], slices.ContainsFunc(n.pods, func(on pod) bool { return on.object != nil && !on.stays })
		if pool.size <= pool.Min {
			continue
		} else if why := p.vacate(n, budgets); why != "" {
			p.notef("%s stays: %s", n.name, why)
			continue
		}
		pool.size--
		p.Unneeded[n.name] = since(n)
		verb := Remove
		if pool.Hosts || pool.Reuses && pool.spares < pool.Spares {
			verb = Return
		}
		if due := p.dueAt(n, since(n).Add(pool.Idle), verb); due.After(p.now) {
			p.notef("%s is not needed, and goes at %s", n.name, due.UTC().Format("15:04:05 MST"))
		} else if !hasPods || drains < mostDrains {
			p.record(Action{Verb: verb, Pool: pool.Name, Reason: Unneeded, Nodes: []string{n.name}})
			if hasPods {
				drains++
			}
			if verb == Return {
				pool.spares++
			}
		}
	}
}

// dueAt returns when a node goes that has been idle for long enough at the given time.
func (p *planner) dueAt(n *node, idle time.Time, verb Verb) time.Time {
	if idle.Before(p.now) {
		idle = p.now
	}
	if n.BilledSince.IsZero() || verb == Return {
		return idle
	}
	used := idle.Sub(n.BilledSince) % time.Hour
	return idle.Add(max(time.Hour-lastMinutes-used, 0))
}

// vacate takes a node out of the model and moves its pods, or says why it cannot and changes nothing.
func (p *planner) vacate(n *node, budgets map[string][]budget) (why string) {
	if why = cmp.Or(n.Keep, kube.Node{Object: n.Object}.KeptByUser()); why != "" {
		return why
	}
	var objects []corev1.Pod
	for _, on := range n.pods {
		if on.object != nil && !on.stays {
			if why := cmp.Or(kube.Unevictable(on.object), guarded(on.object, budgets)); why != "" {
				return why
			}
			objects = append(objects, *on.object)
		}
	}
	// While it is drained, it still counts as a domain for topology spread.
	pods := p.clear(n)
	n.closed = true
	targets, moved := p.move(pods)
	if !moved {
		why = "its pods do not fit on the other nodes"
	} else {
		for _, v := range (kube.Node{Object: n.Object}).VolumesAmong(p.perhapsLocal(n.name), objects) {
			if v.Local {
				why = "it has the local volume " + v.Claim
			}
		}
	}
	if why == "" {
		p.remove(n)
		return ""
	}
	for _, target := range slices.Backward(targets) {
		p.unplace(target)
	}
	for _, on := range pods {
		p.place(on, n)
	}
	n.closed = false
	return why
}

// move places pods as badly as the scheduler might: the smallest first, each on the emptiest node.
// A tighter packing would be of no use, since the scheduler does not follow it.
func (p *planner) move(pods []pod) (targets []*node, all bool) {
	moving := slices.DeleteFunc(slices.Clone(pods), func(on pod) bool { return on.stays })
	slices.SortStableFunc(moving, func(a, b pod) int {
		return slices.CompareFunc(a.requests, b.requests, func(x, y request) int { return cmp.Compare(x.amount, y.amount) })
	})
	for _, on := range moving {
		var best *node
		for _, n := range p.nodes {
			if (best == nil || n.usage < best.usage) && on.volumes.blocker == "" && p.refusal(on.class, n) == "" {
				best = n
			}
		}
		if best == nil {
			return targets, false
		}
		p.place(pod{class: on.class}, best)
		targets = append(targets, best)
	}
	return targets, true
}

type budget struct {
	name     string
	selector labels.Selector
}

// exhaustedBudgets returns, by namespace, the disruption budgets that allow no eviction now.
func (p *planner) exhaustedBudgets() map[string][]budget {
	budgets := map[string][]budget{}
	for _, b := range p.budgets {
		if b.Status.DisruptionsAllowed <= 0 {
			budgets[b.Namespace] = append(budgets[b.Namespace], budget{b.Name, parse(b.Spec.Selector)})
		}
	}
	return budgets
}

func guarded(p *corev1.Pod, budgets map[string][]budget) string {
	for _, b := range budgets[p.Namespace] {
		if b.selector.Matches(labels.Set(p.Labels)) {
			return "the disruption budget " + p.Namespace + "/" + b.name + " allows no eviction"
		}
	}
	return ""
}
