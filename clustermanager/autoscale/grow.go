package autoscale

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An option is one way to get a node: a removal to call off, a spare, or an offer.
type option struct {
	verb  Verb
	pool  *pool
	node  *node
	offer Offer
	// cost is the monthly price, or a stand-in that grows with the size.
	cost float64
	// wait ranks how soon it would take pods.
	wait int
	used bool
	// empty has the pool's nodes of its type that have no pods but those of DaemonSets.
	empty []*node
}

func (p *planner) optionsOf(pool *pool) (options []*option) {
	for _, n := range pool.members {
		if n.Phase == Draining {
			options = append(options, &option{verb: Keep, node: n})
		} else if n.Spare && n.Phase <= Starting && pool.Backoff == "" {
			options = append(options, &option{verb: Take, node: n, wait: 1 + int(n.Phase)})
		}
	}
	for _, offer := range pool.Offers {
		if pool.Backoff == "" {
			options = append(options, &option{verb: Order, node: p.blank(offer), offer: offer, wait: 3})
		}
	}
	empty := slices.DeleteFunc(slices.Clone(pool.members), func(n *node) bool { return n.Spare || n.Phase != Ready || !n.isEmpty() })
	for _, o := range options {
		o.empty = slices.DeleteFunc(slices.Clone(empty), func(n *node) bool { return o.verb == Keep || n.serverType() != o.node.serverType() })
		// Without a price list, a CPU counts as 2 and a GiB as 0.50 a month.
		has := o.node.Object.Status.Allocatable
		o.pool, o.cost = pool, cmp.Or(float64(o.node.Monthly.Cents), 200*has.Cpu().AsApproximateFloat64()+50*has.Memory().AsApproximateFloat64()/(1<<30), 1)
	}
	return options
}

// blank returns a node that an offer would bring, with a name that no other has.
func (p *planner) blank(offer Offer) *node {
	n := p.newNode(Node{Object: offer.Object, Location: offer.Location, Monthly: offer.Monthly})
	p.blanks++
	n.name = fmt.Sprint("new ", p.blanks)
	return n
}

// limit says which one forbids an option, or returns "".
func (p *planner) limit(o *option) string {
	switch {
	case o.pool.Autoscaled && (o.pool.size >= o.pool.Max || o.verb == Order && o.pool.machines >= o.pool.Max):
		return fmt.Sprintf("has reached its max of %d", o.pool.Max)
	case o.verb == Order && o.offer.Monthly.Cents > p.budget:
		return "would pass autoscale.monthlyLimit"
	}
	return ""
}

// open adds an option's node to the model, with the pods of its DaemonSets.
func (p *planner) open(o *option) *node {
	if o.node.closed = false; o.verb != Keep {
		p.add(o.node)
		p.placeDaemons(o.node)
	}
	return o.node
}

// use commits to an option.
func (p *planner) use(o *option, a Action) {
	a.Pool, a.Verb = o.pool.Name, cmp.Or(a.Verb, o.verb)
	if o.verb == Order {
		a.Count, a.Offer = 1, o.offer.Quote
		o.pool.machines++
		o.pool.inLocation[o.offer.Location]++
		p.budget -= o.offer.Monthly.Cents
		o.node = p.blank(o.offer)
	} else {
		a.Nodes, o.used = []string{o.node.name}, true
	}
	switch o.verb {
	case Take:
		o.pool.spares--
	case Keep: // it was passed while it was closed
		for _, q := range p.pending {
			q.passed = 0
		}
	}
	p.record(a)
}

// A measure rates an option by the worth of the pods that it would hold.
type measure func(o *option, worth float64) float64

func perCent(o *option, worth float64) float64 { return worth / o.cost }

func perNode(_ *option, worth float64) float64 { return worth }

// grow packs the largest pods first. For each that fits on no node, it fills
// every option with that pod and the next ones, and takes the best.
func (p *planner) grow(rate measure) {
	for _, pool := range p.pools {
		p.reachMin(pool)
	}
	p.sortPending()
	queues := slices.DeleteFunc(slices.Clone(p.pending), func(q *queue) bool { return q.volumes.blocker != "" })
	for _, q := range queues {
		for p.placeNext(q, p.firstFit(q)) {
		}
	}
	// A pod that one round leaves may fit in the next, beside those that it has an affinity to, or as they spread.
	for progress := true; progress; {
		progress = false
		queues = slices.DeleteFunc(queues, func(q *queue) bool { return len(q.pods) == 0 })
		for i, q := range queues {
			for len(q.pods) > 0 && (p.placeNext(q, p.firstFit(q)) || p.addNodeFor(lookahead(queues[i:]), rate)) {
				progress = true
			}
		}
	}
	for _, q := range p.pending {
		if len(q.pods) > 0 {
			p.Unplaced = append(p.Unplaced, Unplaced{q.pods, cmp.Or(q.volumes.blocker, p.explain(q))})
		}
	}
}

// placeNext reports whether there was a pod, and a node.
func (p *planner) placeNext(q *queue, n *node) bool {
	if n == nil || len(q.pods) == 0 {
		return false
	}
	p.place(pod{class: q.class}, n)
	q.pods = q.pods[1:]
	return true
}

// sortPending gives each pod the worth of its scarcest resource, at the lowest price that this is offered for.
func (p *planner) sortPending() {
	prices := make([]float64, len(p.resources))
	for _, pool := range p.pools {
		for _, o := range pool.options {
			for i, size := range o.node.size {
				if price := o.cost / float64(size); size > 0 && (prices[i] == 0 || price < prices[i]) {
					prices[i] = price
				}
			}
		}
	}
	for _, q := range p.pending {
		for _, r := range q.requests {
			q.worth = max(q.worth, float64(r.amount)*prices[r.resource])
		}
	}
	slices.SortStableFunc(p.pending, func(a, b *queue) int {
		return cmp.Or(min(len(a.affinity), 1)-min(len(b.affinity), 1), cmp.Compare(b.worth, a.worth))
	})
}

// lookahead returns the first queues that have pods. A bound keeps the work for each new node the same, however many classes there are.
func lookahead(queues []*queue) (next []*queue) {
	const most = 128
	for _, q := range queues {
		if len(q.pods) > 0 {
			if next = append(next, q); len(next) == most {
				break
			}
		}
	}
	return next
}

// addNodeFor adds the best node for a pod of the first queue, and reports whether there is one.
func (p *planner) addNodeFor(queues []*queue, rate measure) bool {
	var best *option
	var bestRate float64
	var bestTogether int
	var bestPods []*queue
	for _, pool := range p.pools {
		for _, o := range pool.options {
			if o.used || !pool.Autoscaled || p.limit(o) != "" || best != nil && best.wait < o.wait {
				continue
			}
			pods, _ := p.try(o, queues)
			worth, together := 0.0, 0
			for _, q := range pods {
				if worth += q.worth; q == queues[0] && q.staysTogether() {
					together++
				}
			}
			if len(pods) > 0 && (best == nil || cmp.Or(o.wait-best.wait, bestTogether-together, cmp.Compare(bestRate, rate(o, worth)), compareOptions(o, best)) < 0) {
				best, bestRate, bestPods, bestTogether = o, rate(o, worth), pods, together
			}
		}
	}
	if best == nil {
		return false
	}
	n := p.open(best)
	for _, q := range bestPods {
		p.placeNext(q, n)
	}
	best.pool.size++
	p.use(best, Action{Reason: PendingPods, Pods: len(bestPods)})
	return true
}

// compareOptions prefers the cheaper one, and then spreads a pool over its locations.
func compareOptions(a, b *option) int {
	return cmp.Or(cmp.Compare(a.cost, b.cost), a.pool.inLocation[a.node.Location]-b.pool.inLocation[b.node.Location])
}

// try returns a queue for each pod that an option would hold, or why it cannot hold one of the first. It leaves the model as it was.
func (p *planner) try(o *option, queues []*queue) (pods []*queue, refusal string) {
	if refusal = p.refusalOfItsLike(o, queues[0].class); refusal != "" {
		return nil, refusal
	}
	n := p.open(o)
	if refusal = p.refusal(queues[0].class, n); refusal == "" {
		for _, q := range queues {
			for left := len(q.pods); left > 0 && p.refusal(q.class, n) == ""; left-- {
				p.place(pod{class: q.class}, n)
				pods = append(pods, q)
			}
		}
	}
	for range pods {
		p.unplace(n)
	}
	if n.closed = o.verb == Keep; !n.closed {
		p.remove(n)
	}
	return pods, refusal
}

// refusalOfItsLike trusts a real, empty node over the forecast for another of its kind, which would else be ordered again and again.
func (p *planner) refusalOfItsLike(o *option, c *class) string {
	for _, n := range o.empty {
		why := p.shortage(c, n)
		if why == "" && n.Location == o.node.Location {
			why = c.admits(n.Object)
		}
		if why != "" && n.isEmpty() {
			return why + ", as its empty node " + n.name + " shows"
		}
	}
	return ""
}

// explain gives each pool's reason for not taking a pod.
func (p *planner) explain(q *queue) string {
	var reasons []string
	for _, pool := range p.pools {
		if pool.Autoscaled {
			reasons = append(reasons, "pool "+pool.Name+" "+p.refusalOf(pool, q))
		}
	}
	return cmp.Or(strings.Join(reasons, "; "), "no pool is autoscaled")
}

func (p *planner) refusalOf(pool *pool, q *queue) string {
	var refusals []string
	for _, o := range pool.options {
		if o.used {
			continue
		}
		_, refusal := p.try(o, []*queue{q})
		if refusal == "" {
			p.cappedByMax = p.cappedByMax || pool.machines >= pool.Max
			return p.limit(o)
		} else if !slices.Contains(refusals, refusal) {
			refusals = append(refusals, refusal)
		}
	}
	if pool.NoOffers != "" {
		refusals = append(refusals, pool.NoOffers)
	}
	return cmp.Or(pool.Backoff, strings.Join(refusals, ", or "))
}

// firstOption returns the soonest, and among offers the pool's first type where it has the fewest servers. Without one, it notes why.
func (p *planner) firstOption(pool *pool, lacks string, verbs ...Verb) (best *option) {
	why := cmp.Or(pool.Backoff, pool.NoOffers)
	for _, o := range pool.options {
		switch {
		case o.used || !slices.Contains(verbs, o.verb):
		case p.limit(o) != "":
			why = p.limit(o)
		case best == nil || o.wait < best.wait || o.wait == best.wait && o.offer.Type == best.offer.Type && compareOptions(o, best) < 0:
			best = o
		}
	}
	if best == nil {
		p.Short = true
		p.notef("pool %s lacks %s, and %s", pool.Name, lacks, why)
	}
	return best
}

func (p *planner) reachMin(pool *pool) {
	for ; pool.size < pool.Min; pool.size++ {
		o := p.firstOption(pool, "nodes for its min", Keep, Take, Order)
		if o == nil {
			return
		}
		p.open(o)
		p.use(o, Action{Reason: BelowMin})
	}
}

// refill orders the spares that a pool lacks, as far as its max has room for them.
func (p *planner) refill() {
	for _, pool := range p.pools {
		for ; pool.spares < pool.Spares && (!pool.Autoscaled || pool.machines < pool.Max); pool.spares++ {
			o := p.firstOption(pool, "spares", Order)
			if o == nil {
				break
			}
			p.use(o, Action{Verb: OrderSpare, Reason: FewSpares})
		}
	}
}
