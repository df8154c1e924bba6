// Package autoscale decides how pools grow and shrink. It is a pure function of the
// cluster's pods and nodes, the clouds' offers and the user's limits.
package autoscale

import (
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/provisioner"
)

// Input is all that a decision depends on.
type Input struct {
	Now      time.Time
	Workload kube.Workload
	// Pools are those that are autoscaled or have spares. Nodes are those of every pool.
	Pools []Pool
	Nodes []Node
	// Budget is how many cents a month new servers may cost together.
	Budget int64
}

// Unlimited is the Budget of a cluster without a limit.
const Unlimited = math.MaxInt64

// Pool is one that the autoscaler looks after.
type Pool struct {
	Name string
	// Autoscaled is false for a pool whose spares are all that it is about.
	Autoscaled bool
	// Min counts nodes. Max counts every machine, also spares and those that are leaving.
	Min, Max, Spares int
	Idle             time.Duration
	// Reuses says that a node which is no longer needed can be a spare again, and Hosts that it always is.
	Reuses, Hosts bool
	// Offers are in the pool's order of preference. If there are none, NoOffers says why.
	Offers   []Offer
	NoOffers string
	// Backoff, if set, says why the pool gets no node now.
	Backoff string
}

// An Offer is a server that could be ordered, and the Node that it would be.
type Offer struct {
	provisioner.Quote
	Object *corev1.Node
}

// Phase says what a machine can be used for.
type Phase int

// The phases.
const (
	Ready Phase = iota
	// Starting will be Ready without anyone's help. A stopped spare counts too.
	Starting
	// Unavailable takes no pods, and hk does not know that it is lost.
	Unavailable
	// Draining is being removed by the autoscaler, which may still call that off.
	Draining
	Leaving
	// Lost is known to be of no more use.
	Lost
)

// Node is a machine of the cluster. For a spare, and one that is Starting, Object is what its Node will be.
type Node struct {
	Object         *corev1.Node
	Pool, Location string
	Phase          Phase
	Spare          bool
	Monthly        provisioner.Price
	// Keep, if set, says why it must not be removed.
	Keep string
	// BilledSince is set if the server is billed by the started hour.
	BilledSince time.Time
}

// Verb is what an Action does.
type Verb string

// The verbs, as events and metrics show them.
const (
	// Order and OrderSpare order servers. Every other verb is about nodes that exist.
	Order      Verb = "order"
	OrderSpare Verb = "order-spare"
	// Take has a spare join, and Return makes a node a spare again.
	Take   Verb = "take-spare"
	Return Verb = "return-spare"
	Remove Verb = "remove"
	// Keep calls off a removal.
	Keep Verb = "keep"
)

// Reason is why an Action is taken.
type Reason string

// The reasons, as events and metrics show them.
const (
	PendingPods Reason = "pending-pods"
	BelowMin    Reason = "below-min"
	FewSpares   Reason = "few-spares"
	Unneeded    Reason = "unneeded"
	ServerLost  Reason = "lost"
	SoldOut     Reason = "sold-out"
	Failed      Reason = "failed"
)

// Action is one thing to do to a pool.
type Action struct {
	Verb   Verb
	Pool   string
	Reason Reason
	// Nodes names those that exist. An order has Count servers like Offer instead.
	Nodes []string
	Count int
	Offer provisioner.Quote
	// Pods counts the pending ones that it makes room for, and Cause has the words of a failure.
	Pods  int
	Cause string
}

// Grows reports whether pods or a pool's min are waiting for it.
func (a Action) Grows() bool { return a.Reason == PendingPods || a.Reason == BelowMin }

func (a Action) String() string {
	nodes := fmt.Sprintf("%.300s", provisioner.Choices(a.Nodes))
	servers := fmt.Sprintf("%d × %s in %s%s", a.Count, a.Offer.Type, a.Offer.Location, a.Offer.Monthly.Suffix())
	if a.Count > 1 && a.Offer.Monthly.Currency != "" {
		servers += " each"
	}
	what := map[Verb]string{
		Order: "order " + servers, OrderSpare: "order as spares " + servers, Take: "take the spare " + nodes,
		Return: "make a spare of " + nodes, Remove: "remove " + nodes, Keep: "keep " + nodes + " after all",
	}[a.Verb]
	return fmt.Sprintf("pool %s: %s, because %s", a.Pool, what, a.Why())
}

// Why puts the reason in words.
func (a Action) Why() string {
	return map[Reason]string{
		PendingPods: fmt.Sprintf("pods are pending (it has room for %d)", a.Pods), BelowMin: "the pool is below its min", FewSpares: "the pool lacks spares",
		Unneeded: "no pod has needed it for the pool's idle time", ServerLost: "its server is lost", SoldOut: a.Cause, Failed: a.Cause,
	}[a.Reason]
}

// Decision is what to do now.
type Decision struct {
	Actions []Action
	// Unplaced has the pending pods for which no room can be made.
	Unplaced []Unplaced
	// Unneeded has since when each node could have gone. It is nil if that was not looked at.
	Unneeded map[string]time.Time
	// Notes say why nodes stay, or spares are lacking.
	Notes []string
	// Short says that a pool lacks nodes or spares, and has no offer that it could take.
	Short bool
}

// Unplaced is pods that are alike, and why no pool takes them.
type Unplaced struct {
	Pods []*corev1.Pod
	Why  string
}

func (u Unplaced) String() string {
	pods := "the pod " + u.Pods[0].Namespace + "/" + u.Pods[0].Name
	if len(u.Pods) > 1 {
		pods += fmt.Sprintf(" and %d like it", len(u.Pods)-1)
	}
	return "no node is added for " + pods + ": " + u.Why
}

// Grows reports whether any action does.
func (d Decision) Grows() bool { return slices.ContainsFunc(d.Actions, Action.Grows) }

// UnplacedPods counts them.
func (d Decision) UnplacedPods() (count int) {
	for _, u := range d.Unplaced {
		count += len(u.Pods)
	}
	return count
}

// Decide grows the pools for the pending pods. Only if none has to grow does it shrink them and order spares.
func Decide(in Input) Decision {
	p := newPlanner(in)
	p.grow(perCent)
	// The cheapest servers may use up a max that larger ones would have been enough for.
	if p.cappedByMax {
		larger := newPlanner(in)
		if larger.grow(perNode); larger.UnplacedPods() < p.UnplacedPods() {
			p = larger
		}
	}
	p.removeLost()
	if p.Grows() {
		p.Unneeded = map[string]time.Time{} // every idle time starts again
	} else {
		p.shrink()
		p.refill()
	}
	return p.Decision
}

// planner is a decision in the making.
type planner struct {
	Decision
	*model
	now         time.Time
	budget      int64
	pools       []*pool
	blanks      int
	cappedByMax bool
}

// pool is a Pool with what the decision has left of it so far.
type pool struct {
	Pool
	members                []*node
	size, spares, machines int
	inLocation             map[string]int
	options                []*option
}

func newPlanner(in Input) *planner {
	p := &planner{model: newModel(in), now: in.Now, budget: in.Budget}
	for _, settings := range in.Pools {
		pool := &pool{Pool: settings, inLocation: map[string]int{}}
		for _, n := range p.known {
			if n.Pool != pool.Name {
				continue
			}
			pool.members, pool.machines = append(pool.members, n), pool.machines+1
			pool.inLocation[n.Location]++
			switch {
			case n.Phase >= Draining:
			case n.Spare:
				pool.spares++
			default:
				pool.size++
			}
		}
		pool.options = p.optionsOf(pool)
		p.pools = append(p.pools, pool)
	}
	return p
}

// record adds an action, or merges it into one that differs only in its machines.
func (p *planner) record(a Action) {
	i := slices.IndexFunc(p.Actions, func(b Action) bool {
		return b.Verb == a.Verb && b.Pool == a.Pool && b.Reason == a.Reason && b.Offer == a.Offer
	})
	if i < 0 {
		p.Actions = append(p.Actions, a)
		return
	}
	b := &p.Actions[i]
	b.Nodes, b.Count, b.Pods = append(b.Nodes, a.Nodes...), b.Count+a.Count, b.Pods+a.Pods
}

func (p *planner) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}
