package hetzner

import (
	"context"
	"math"
	"net/http"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hk/hk/provisioner"
)

// prices is what a server type does not say about its own cost.
type prices struct {
	currency  string
	ipv4      map[string]string // a month, by location
	balancers []schema.PricingLoadBalancerType
}

func (p *Provider) loadPrices(ctx context.Context, a api) (*prices, error) {
	p.pricesMu.Lock()
	defer p.pricesMu.Unlock()
	if p.prices != nil {
		return p.prices, nil
	}
	// Pricing.Get panics if there are more kinds of primary IP than of floating IP.
	pricing, err := call(ctx, a, "read prices", func() (schema.Pricing, *hcloud.Response, error) {
		req, err := a.NewRequest(ctx, http.MethodGet, "/pricing", nil)
		if err != nil {
			return schema.Pricing{}, nil, err
		}
		var body schema.PricingGetResponse
		resp, err := a.Do(req, &body)
		return body.Pricing, resp, err
	})
	if err != nil {
		return nil, err
	}
	p.prices = &prices{currency: pricing.Currency, ipv4: map[string]string{}, balancers: pricing.LoadBalancerTypes}
	for _, address := range pricing.PrimaryIPs {
		for _, at := range address.Prices {
			if address.Type == string(hcloud.PrimaryIPTypeIPv4) {
				p.prices.ipv4[at.Location] = at.PriceMonthly.Net
			}
		}
	}
	return p.prices, nil
}

// quote also reports whether the type has a price there. One that has been
// withdrawn may not, and then the quote has none either.
func (ps *prices) quote(t *hcloud.ServerType, location, image string, public bool) (provisioner.Quote, bool) {
	q := provisioner.Quote{
		Type: t.Name, Location: location, Image: image, Arch: goArch(t.Architecture),
		Monthly: provisioner.Price{Currency: ps.currency},
	}
	for _, at := range t.Pricings {
		if server, priced := cents(at.Monthly.Net); priced && at.Location.Name == location {
			if q.Monthly.Cents = server; public {
				address, _ := cents(ps.ipv4[location])
				q.Monthly.Cents += address
			}
			return q, true
		}
	}
	return q, false
}

func (ps *prices) machine(s *hcloud.Server) provisioner.Machine {
	image := "" // Hetzner forgets an image that it has withdrawn
	if s.Image != nil {
		image = s.Image.Name
	}
	quote, _ := ps.quote(s.ServerType, s.Location.Name, image, isPublic(s))
	return provisioner.Machine{
		ID: formatID(s.ID), Node: s.Labels[labelNode], Pool: s.Labels[labelPool], Quote: quote, Address: addressOf(s.PublicNet.IPv4.IP),
		Running:      s.Status == hcloud.ServerStatusRunning || s.Status == hcloud.ServerStatusMigrating,
		Withdrawn:    s.Labels[labelPool] == "",
		HostKey:      hostKeyFingerprint(s.Labels[labelHostKey]),
		FirstHostKey: hostKeyFingerprint(s.Labels[labelFirstKey]),
		ProviderID:   "hcloud://" + formatID(s.ID),
	}
}

func (ps *prices) balancer(kind, location string) (provisioner.Price, error) {
	var kinds, locations []string
	for _, t := range ps.balancers {
		kinds = append(kinds, t.Name)
		for _, at := range t.Prices {
			if amount, priced := cents(at.PriceMonthly.Net); priced && t.Name == kind && at.Location == location {
				return provisioner.Price{Cents: amount, Currency: ps.currency}, nil
			}
			locations = append(locations, at.Location)
		}
	}
	return provisioner.Price{}, provisioner.Refusef("there is no load balancer of type %q in %q; the types are: %s; the locations: %s", kind, location, provisioner.Choices(kinds), provisioner.Choices(locations))
}

func cents(amount string) (int64, bool) {
	value, err := strconv.ParseFloat(amount, 64)
	return int64(math.Round(value * 100)), err == nil
}

func goArch(a hcloud.Architecture) string {
	if a == hcloud.ArchitectureARM {
		return "arm64"
	}
	return "amd64"
}
