package spec

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/hk/hk/provisioner"
)

// A provider is a key of Cluster that is a provisioner.Cloud, and the key of Pool with the same name.
type provider struct {
	name          string
	cluster, pool []int
}

var providers = sync.OnceValue(func() (all []provider) {
	inPool := fieldsOf(reflect.TypeFor[Pool]())
	for _, f := range fieldsOf(reflect.TypeFor[Cluster]()) {
		if f.typ.Implements(reflect.TypeFor[provisioner.Cloud]()) {
			all = append(all, provider{f.name, f.index, inPool[slices.IndexFunc(inPool, func(p field) bool { return p.name == f.name })].index})
		}
	}
	return all
})

// Providers names every cloud that hk knows.
func Providers() (names []string) {
	for _, p := range providers() {
		names = append(names, p.name)
	}
	return names
}

// Cloud returns the cluster's settings for a provider, and its pools there. It is nil for an unknown one.
func (c Cluster) Cloud(name string) (provisioner.Cloud, provisioner.Pools) {
	i := slices.Index(Providers(), name)
	if i < 0 {
		return nil, nil
	}
	pools := provisioner.Pools{}
	for _, p := range c.Pools {
		if provider, settings := p.cloud(); provider == name {
			pools[p.Name] = settings
		}
	}
	return reflect.ValueOf(c).FieldByIndex(providers()[i].cluster).Interface().(provisioner.Cloud), pools
}

// Outline returns only what it takes to find the cluster in its clouds.
func (c Cluster) Outline() Cluster {
	outline := Cluster{Name: c.Name, Infrastructure: c.Infrastructure}
	for _, p := range providers() {
		reflect.ValueOf(&outline).Elem().FieldByIndex(p.cluster).Set(reflect.ValueOf(c).FieldByIndex(p.cluster))
	}
	return outline
}

// Like returns an empty pool that orders the same servers.
func (p Pool) Like() (like Pool) {
	for _, provider := range providers() {
		reflect.ValueOf(&like).Elem().FieldByIndex(provider.pool).Set(reflect.ValueOf(p).FieldByIndex(provider.pool))
	}
	return clone(like)
}

// clouds yields each provider that the pool names. A valid one has at most one.
func (p Pool) clouds(yield func(string, provisioner.Pool) bool) {
	pool := reflect.ValueOf(p)
	for _, provider := range providers() {
		if key := pool.FieldByIndex(provider.pool); !key.IsNil() && !yield(provider.name, key.Elem().Interface().(provisioner.Pool)) {
			return
		}
	}
}

func (p Pool) cloud() (string, provisioner.Pool) {
	for name, settings := range p.clouds {
		return name, settings
	}
	return "", nil
}

// clouds has each provider check its own keys.
func (ps *Problems) clouds(c Cluster) {
	ranges := c.Ranges()
	for _, name := range Providers() {
		cloud, pools := c.Cloud(name)
		shape := provisioner.Shape{Used: len(pools) > 0, Ranges: []netip.Prefix{ranges.Mesh, ranges.Pods, ranges.Services}, Balancers: c.BalancersAt(name)}
		check := func(at keyPath, settings any) {
			if checker, checks := settings.(provisioner.Checker); checks {
				checker.Check(shape, func(key string, problem error) {
					if whole, fromTop := strings.CutPrefix(key, "/"); fromTop {
						ps.check(keyPath(whole), problem)
					} else {
						ps.check(at+"."+keyPath(key), problem)
					}
				})
			}
		}
		check(keyPath(name), cloud)
		for i, p := range c.Pools {
			if provider, settings := p.cloud(); provider == name {
				check(keyPath("pools").index(i).key(name), settings)
			}
		}
	}
}
