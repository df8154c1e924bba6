package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/pagination"
	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/provisioner"

	"golang.org/x/sync/semaphore"
)

const (
	// microversion is the first of Nova's, from 2019, that takes a boot volume's class.
	microversion = "2.67"
	passingTries = 8 // 16 s of pauses
	firstPause   = 250 * time.Millisecond
	maxPause     = 4 * time.Second
	waitLimit    = 15 * time.Minute
)

type service = *gophercloud.ServiceClient

// api has a client for each service. Those that a cloud may lack are nil there.
type api struct {
	account  Account
	inFlight *semaphore.Weighted

	loggingIn                              sync.Mutex
	nova, neutron, glance, cinder, octavia service
}

// logIn gets a token and the catalogue, once. The library renews the token when it expires.
func (a *api) logIn(ctx context.Context) error {
	a.loggingIn.Lock()
	defer a.loggingIn.Unlock()
	if a.nova != nil {
		return nil
	}
	client, err := openstack.NewClient(a.account.Auth.IdentityEndpoint)
	if err != nil {
		return provisioner.Refusef("the auth_url of OpenStack: %w", err)
	}
	client.HTTPClient = *cmp.Or(a.account.Client, provisioner.NewClient())
	client.UserAgent.Prepend("hk/" + a.account.Version)
	if err := a.repeat(ctx, "log in to OpenStack", func() error { return openstack.Authenticate(ctx, client, a.account.Auth) }); err != nil {
		if errors.As(err, new(exhausted)) || ctx.Err() != nil {
			return err
		}
		return provisioner.Refuse(err)
	}
	var nova service
	g, ctx := errgroup.WithContext(ctx)
	find := func(name string, needed bool, into *service, open func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (service, error)) {
		g.Go(func() error {
			return a.repeat(ctx, "find "+name, func() error {
				found, err := open(client, a.account.Endpoints)
				if _, lacks := errors.AsType[*gophercloud.ErrEndpointNotFound](err); lacks && needed {
					return provisioner.Refusef("the catalogue has none in the region %q", a.account.Endpoints.Region)
				} else if lacks {
					return nil
				} else if err == nil {
					*into = found
				}
				return err
			})
		})
	}
	find("Nova", true, &nova, openstack.NewComputeV2)
	find("Neutron", true, &a.neutron, openstack.NewNetworkV2)
	find("Glance", true, &a.glance, openstack.NewImageV2)
	find("Cinder", false, &a.cinder, openstack.NewBlockStorageV3)
	find("Octavia", false, &a.octavia, openstack.NewLoadBalancerV2)
	if err := g.Wait(); err != nil {
		return err
	}
	nova.Microversion, a.nova = microversion, nova
	return nil
}

// exhausted is an error that could have passed, and did not.
type exhausted struct{ error }

func (e exhausted) Unwrap() error { return e.error }

// repeat tries for as long as the error can pass. what completes "could not ...".
func (a *api) repeat(ctx context.Context, what string, try func() error) error {
	pauses := provisioner.Backoff(firstPause, maxPause)
	for tries := 1; ; tries++ {
		if err := a.inFlight.Acquire(ctx, 1); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		err := try()
		a.inFlight.Release(1)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("%s: %w", what, ctx.Err())
		case !passes(err):
			return a.explain(what, err)
		case tries == passingTries:
			return exhausted{a.explain(fmt.Sprintf("%s: gave up after %d tries", what, tries), err)}
		}
		if err := provisioner.Sleep(ctx, max(pauses(), retryAfter(err))); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
}

// remove deletes something, which may be gone already.
func (a *api) remove(ctx context.Context, what string, request func() error) error {
	return unlessMissing(a.repeat(ctx, "delete "+what, request))
}

// ensure makes something unless it exists. Names are not unique in OpenStack, so
// it looks before every try, in case only the reply to the last one was lost.
func ensure[T any](ctx context.Context, a *api, what string, find func() ([]T, error), create func() (*T, error)) (made *T, err error) {
	err = a.repeat(ctx, "create "+what, func() error {
		found, err := find()
		if len(found) > 0 {
			made = &found[0]
		} else if err == nil {
			made, err = create()
		}
		return err
	})
	return made, err
}

// all reads every page, and keeps what matches.
func all[T any](ctx context.Context, pager pagination.Pager, extract func(pagination.Page) ([]T, error), match ...func(T) bool) (items []T, err error) {
	err = pager.EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		found, err := extract(page)
		items = append(items, found...)
		return true, err
	})
	if err != nil {
		return nil, err
	}
	for _, keep := range match {
		items = where(items, keep)
	}
	return items, nil
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// first returns nil if nothing matches.
func first[T any](items []T, match func(T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}

// lookups are lists that are read at once.
type lookups struct {
	*errgroup.Group
	ctx context.Context
	api *api
}

func (a *api) lookups(ctx context.Context) lookups {
	g, ctx := errgroup.WithContext(ctx)
	return lookups{g, ctx, a}
}

func look[T any](l lookups, what string, into *T, read func(context.Context) (T, error)) {
	l.Go(func() error {
		return l.api.repeat(l.ctx, "list "+what, func() (err error) { *into, err = read(l.ctx); return err })
	})
}

// await asks until done, more slowly as time goes by.
func (a *api) await(ctx context.Context, what string, done func() (bool, error)) error {
	for began := time.Now(); ; {
		var finished bool
		if err := a.repeat(ctx, "wait for "+what, func() (err error) { finished, err = done(); return err }); err != nil || finished {
			return err
		}
		if time.Since(began) > waitLimit {
			return fmt.Errorf("gave up after %s waiting for %s", waitLimit, what)
		}
		if err := provisioner.Sleep(ctx, min(max(time.Since(began)/5, 50*time.Millisecond), maxPause)); err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
	}
}
