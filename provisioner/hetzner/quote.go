package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

// plan is what Create orders for a node: a product whose locations are in the
// order to try them.
type plan product

// spread counts each pool's servers in each location.
type spread map[[2]string]int

// place counts one more server of the pool, and returns the locations with the
// least used first.
func (s spread) place(pool string, locations []string) []string {
	ranked := slices.Clone(locations)
	slices.SortStableFunc(ranked, func(a, b string) int { return s[[2]string{pool, a}] - s[[2]string{pool, b}] })
	s[[2]string{pool, ranked[0]}]++
	return ranked
}

// Quote implements provisioner.Provider. It reports every distinct problem at once.
func (p *Provider) Quote(ctx context.Context, orders []provisioner.Order) ([]provisioner.Quote, error) {
	if len(orders) == 0 {
		return nil, nil
	}
	q, err := p.startQuoting(ctx)
	if err != nil {
		return nil, err
	}
	quotes := make([]provisioner.Quote, len(orders))
	var problems []error
	for i, order := range orders {
		quotes[i], err = q.quote(order)
		if err != nil && !slices.ContainsFunc(problems, func(e error) bool { return e.Error() == err.Error() }) {
			problems = append(problems, err)
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.Copy(p.plans, q.plans)
	return quotes, p.chooseZone(q)
}

// quoting is one call of Quote, after its last request.
type quoting struct {
	pools     map[string]Pool
	catalogue catalogue
	prices    *prices
	byName    map[string]*hcloud.Server // anybody's
	byNode    map[string]*hcloud.Server // the cluster's
	spread    spread
	plans     map[string]plan
}

func (p *Provider) startQuoting(ctx context.Context) (q quoting, err error) {
	if err := p.checkShared(ctx); err != nil {
		return q, err
	}
	q = quoting{
		pools: p.pools, spread: spread{}, plans: map[string]plan{},
		byName: map[string]*hcloud.Server{}, byNode: map[string]*hcloud.Server{},
	}
	if q.catalogue, err = loadCatalogue(ctx, p.api); err != nil {
		return q, err
	}
	if q.prices, err = p.loadPrices(ctx, p.api); err != nil {
		return q, err
	}
	// Names are unique in the whole project, so every server counts.
	servers, err := p.api.servers(ctx, "")
	if err != nil {
		return q, err
	}
	for _, s := range servers {
		q.byName[s.Name] = s
		if p.owns(s.Labels) {
			q.byNode[s.Labels[labelNode]] = s
			q.spread[[2]string{s.Labels[labelPool], s.Location.Name}]++
			p.enrol(s)
		}
	}
	return q, nil
}

// checkShared finds what would stop Prepare, before anything is made.
func (p *Provider) checkShared(ctx context.Context) error {
	if _, err := p.selector(); err != nil {
		return err
	}
	if _, err := p.publicKey(); err != nil {
		return err
	}
	if name := p.config.Firewall.Name; name != "" {
		firewalls, err := p.api.firewalls(ctx, "")
		if err == nil {
			_, err = namedFirewall(firewalls, name)
		}
		return err
	}
	return nil
}

func (q quoting) quote(order provisioner.Order) (provisioner.Quote, error) {
	existing := q.byNode[order.Node]
	if other := q.byName[order.Node]; existing == nil && other != nil {
		return provisioner.Quote{}, nameTaken(other)
	}
	planned, err := q.plan(order, existing)
	if err == nil {
		q.plans[order.Node] = planned
	}
	switch {
	case existing != nil:
		// Its plan is only a reserve, in case the server turns out never to have started.
		return q.prices.machine(existing).Quote, nil
	case err != nil:
		return provisioner.Quote{}, fmt.Errorf("pool %s: %w", order.Pool, err)
	}
	quote, priced := q.prices.quote(planned.serverType, planned.locations[0], planned.image.Name, !q.pools[order.Pool].Private)
	if !priced {
		return quote, fmt.Errorf("pool %s: Hetzner gives no price for %s in %s", order.Pool, quote.Type, quote.Location)
	}
	return quote, nil
}

func (q quoting) plan(order provisioner.Order, existing *hcloud.Server) (plan, error) {
	pool, known := q.pools[order.Pool]
	if !known {
		return plan{}, errors.New("not a Hetzner pool")
	}
	pool = pool.WithDefaults()
	pool.Image = cmp.Or(order.Image, pool.Image)
	if order.Location != "" {
		pool.Locations = []string{order.Location}
	}
	resolved, err := q.choose(pool, order)
	if err != nil {
		return plan{}, err
	}
	if existing == nil {
		resolved.locations = q.spread.place(order.Pool, resolved.locations)
	} else if i := slices.Index(resolved.locations, existing.Location.Name); i > 0 {
		resolved.locations = slices.Concat(resolved.locations[i:], resolved.locations[:i])
	}
	return plan(resolved), nil
}

func nameTaken(s *hcloud.Server) error {
	return provisioner.Refusef("the name %s is taken by a server (id %d) that is not this cluster's node of that name: rename or delete it, or name the cluster differently",
		s.Name, s.ID)
}
