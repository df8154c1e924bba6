package hetzner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/provisioner"
)

var errSoldOut = errors.New("sold out")

// catalogue is what Hetzner sells at one moment.
type catalogue struct {
	now       time.Time
	types     []*hcloud.ServerType
	locations []*hcloud.Location
	images    []*hcloud.Image
}

// product is a pool's settings, resolved.
type product struct {
	serverType *hcloud.ServerType
	image      *hcloud.Image
	// locations are the allowed ones that have not said that they are sold out.
	locations []string
}

func loadCatalogue(ctx context.Context, a api) (catalogue, error) {
	c := catalogue{now: time.Now()}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { c.types, err = a.types(ctx); return err })
	g.Go(func() (err error) { c.locations, err = a.locations(ctx); return err })
	g.Go(func() (err error) { c.images, err = a.images(ctx); return err })
	err := g.Wait()
	return c, err
}

func (c catalogue) resolve(pool Pool) (p product, err error) {
	if p.serverType, err = c.serverType(pool.Type); err != nil {
		return p, err
	}
	if p.image, err = c.image(pool.Image, p.serverType); err != nil {
		return p, err
	}
	allowed, err := c.allowedLocations(pool.Locations, p.serverType)
	if err != nil {
		return p, err
	}
	for _, name := range allowed {
		if slices.ContainsFunc(p.serverType.Locations, func(at hcloud.ServerTypeLocation) bool {
			return at.Location.Name == name && at.Available
		}) {
			p.locations = append(p.locations, name)
		}
	}
	if len(p.locations) == 0 {
		// No refusal: stock comes back.
		return p, fmt.Errorf("server type %s is %w in %s: try later, or choose another type or location", pool.Type, errSoldOut, strings.Join(allowed, ", "))
	}
	return p, nil
}

// soldIn lists where a type can be ordered, stock permitting. A deprecated one
// can, until its date.
func (c catalogue) soldIn(t *hcloud.ServerType) []string {
	var names []string
	for _, at := range t.Locations {
		if !at.IsDeprecated() || c.now.Before(at.UnavailableAfter()) {
			names = append(names, at.Location.Name)
		}
	}
	return names
}

func (c catalogue) serverType(name string) (*hcloud.ServerType, error) {
	problem := "is unknown"
	var valid []string
	for _, t := range c.types {
		switch sold := len(c.soldIn(t)) > 0; {
		case sold && t.Name == name:
			return t, nil
		case sold:
			valid = append(valid, t.Name)
		case t.Name == name:
			problem = "is retired, and can no longer be ordered"
		}
	}
	return nil, provisioner.Refusef("server type %q %s; choose one of: %s", name, problem, provisioner.Choices(valid))
}

func (c catalogue) image(name string, t *hcloud.ServerType) (*hcloud.Image, error) {
	var valid []string
	for _, image := range c.images {
		if image.Architecture != t.Architecture {
			continue
		}
		if image.Name == name {
			return image, nil
		}
		valid = append(valid, image.Name)
	}
	return nil, provisioner.Refusef("there is no image %q for %s (%s); choose one of: %s", name, t.Name, goArch(t.Architecture), provisioner.Choices(valid))
}

func (c catalogue) allowedLocations(wanted []string, t *hcloud.ServerType) ([]string, error) {
	sold := c.soldIn(t)
	if len(wanted) == 0 {
		allowed := slices.DeleteFunc([]string{"fsn1", "nbg1", "hel1"}, func(name string) bool { return !slices.Contains(sold, name) })
		if len(allowed) == 0 {
			return nil, provisioner.Refusef("server type %s is not sold in fsn1, nbg1 or hel1; set locations to some of: %s", t.Name, provisioner.Choices(sold))
		}
		return allowed, nil
	}
	var known, allowed []string
	for _, l := range c.locations {
		known = append(known, l.Name)
	}
	for _, name := range wanted {
		switch {
		case !slices.Contains(known, name):
			return nil, provisioner.Refusef("location %q is unknown; choose one of: %s", name, provisioner.Choices(known))
		case !slices.Contains(sold, name):
			return nil, provisioner.Refusef("server type %s is not sold in %s; it is sold in: %s", t.Name, name, provisioner.Choices(sold))
		case !slices.Contains(allowed, name):
			allowed = append(allowed, name)
		}
	}
	return allowed, nil
}
