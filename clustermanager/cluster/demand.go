package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

const (
	// offersLast keeps a pod that fits nowhere from using up a cloud's rate limit.
	offersLast = 3 * time.Minute
	// eventsLast is half of the time for which Kubernetes keeps an Event.
	eventsLast = 30 * time.Minute
	mostEvents = 200
)

// demand is what an open cluster remembers from one decision to the next.
type demand struct {
	sync.Mutex
	offers   map[string]provisioner.Offers
	offersAt time.Time
	// offersFor is the serial of the state that they were read for.
	offersFor int
	// pending has the pods that have been decided on, and explained when each was given which reason.
	pending   sets.Set[types.UID]
	explained map[[2]string]time.Time
}

// offers returns what each pool could order. A cloud that fails has no offers, so that the others are used.
func (c *Cluster) offers(ctx context.Context, s *state.State) map[string]provisioner.Offers {
	c.demand.Lock()
	defer c.demand.Unlock()
	if time.Since(c.demand.offersAt) < offersLast && c.demand.offersFor == s.Serial {
		return c.demand.offers
	}
	orders := map[string][]provisioner.Order{}
	for _, p := range s.Spec.Pools {
		if p.Elastic() && p.Provider() != "" {
			orders[p.Provider()] = append(orders[p.Provider()], desired.OrderFor(s, state.Node{Pool: p.Name}))
		}
	}
	all, failed := map[string]provisioner.Offers{}, false
	for provider, asked := range orders {
		var offers []provisioner.Offers
		cloud, err := c.Cloud(provider, s)
		if err == nil {
			offers, err = cloud.Offers(ctx, asked)
		}
		for i, order := range asked {
			if all[order.Pool] = (provisioner.Offers{Err: err}); err == nil {
				all[order.Pool] = offers[i]
			}
		}
		failed = failed || err != nil
	}
	if !failed {
		c.demand.offers, c.demand.offersAt, c.demand.offersFor = all, time.Now(), s.Serial
	}
	return all
}

// AwaitDemand watches for pods that cannot be scheduled, and returns once a pool should grow. It fails only when ctx ends.
// With afresh it also looks at the pods that an earlier call has seen. With announce, those that no pool takes are told why.
func (c *Cluster) AwaitDemand(ctx context.Context, afresh, announce bool) (Scaling, error) {
	if afresh {
		c.demand.pending = nil
	}
	for {
		scaling, took, err := c.nextDecision(ctx)
		if err == nil && scaling.Grows() {
			return scaling, nil
		} else if err == nil && announce {
			_ = c.explain(ctx, scaling) // the next decision tries again
		}
		// A decision reads every pod, so a stream of new ones must not keep the API busy.
		pause := 4 * took
		if err != nil {
			pause = 2 * time.Second
		}
		if err := provisioner.Sleep(ctx, pause); err != nil {
			return Scaling{}, err
		}
	}
}

func (c *Cluster) nextDecision(ctx context.Context) (scaling Scaling, took time.Duration, err error) {
	api, err := c.API(ctx)
	if err != nil {
		return scaling, 0, err
	}
	pending, err := api.AwaitUnschedulable(ctx, c.demand.pending)
	if err != nil {
		return scaling, 0, err
	}
	began := time.Now()
	if scaling, err = c.Decide(ctx); err == nil {
		c.demand.pending = pending
	}
	return scaling, time.Since(began), err
}

// Announce writes to Kubernetes what a decision has found: an Event for each pod that no pool takes, and since when each Node is unneeded.
func (c *Cluster) Announce(ctx context.Context, scaling Scaling) error {
	api, err := c.API(ctx)
	if err != nil {
		return err
	}
	for name, object := range scaling.nodes {
		if since := scaling.Unneeded[name]; scaling.Unneeded != nil && since.IsZero() != object.UnneededSince().IsZero() {
			err = errors.Join(err, api.MarkUnneeded(ctx, name, since))
		}
	}
	return errors.Join(err, c.explain(ctx, scaling))
}

func (c *Cluster) explain(ctx context.Context, scaling Scaling) error {
	api, err := c.API(ctx)
	if err != nil {
		return err
	}
	before, sent := c.demand.explained, 0
	c.demand.explained = map[[2]string]time.Time{}
	for _, u := range scaling.Unplaced {
		for _, p := range u.Pods {
			key := [2]string{string(p.UID), u.Why}
			if c.demand.explained[key] = before[key]; time.Since(before[key]) < eventsLast || sent == mostEvents || err != nil {
				continue
			}
			if sent, err = sent+1, api.Explain(ctx, p, u.Why); err == nil {
				c.demand.explained[key] = time.Now()
			}
		}
	}
	return err
}
