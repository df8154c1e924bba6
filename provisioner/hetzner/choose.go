package hetzner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

func sizeOf(t *hcloud.ServerType) provisioner.Size {
	return provisioner.Size{CPUs: t.Cores, MemoryMiB: int(t.Memory * 1024)}
}

// choose resolves a pool for one order. A pool that names no type keeps that of
// its other servers while it is on sale, and else gets the cheapest that is no smaller.
func (q quoting) choose(pool Pool, order provisioner.Order) (product, error) {
	if pool.Type != "" {
		p, err := q.catalogue.resolve(pool)
		if p.serverType != nil {
			err = cmp.Or(order.CheckSize("server type "+pool.Type, sizeOf(p.serverType)), err)
		}
		return p, err
	}

	// Arm is never a surprise, since the user's images may not run on it.
	least, arch := provisioner.Size{CPUs: 2, MemoryMiB: 4096}, hcloud.ArchitectureX86
	if i := slices.IndexFunc(q.catalogue.types, func(t *hcloud.ServerType) bool { return t.Name == order.Type }); i >= 0 && sizeOf(q.catalogue.types[i]).Covers(order.Least) {
		least, arch = sizeOf(q.catalogue.types[i]), q.catalogue.types[i].Architecture
	}
	var cheapest product
	var lowest int64
	var refusal error
	soldOut := false
	for _, t := range q.catalogue.types {
		if t.Architecture != arch || !sizeOf(t).Covers(least) || len(q.catalogue.soldIn(t)) == 0 {
			continue
		}
		pool.Type = t.Name
		p, err := q.catalogue.resolve(pool)
		if err != nil {
			if errors.Is(err, errSoldOut) {
				soldOut = true
			} else {
				refusal = err
			}
			continue
		}
		if t.Name == order.Type {
			return p, nil
		}
		if quote, priced := q.prices.quote(t, p.locations[0], p.image.Name, false); priced && (cheapest.serverType == nil || quote.Monthly.Cents < lowest) {
			cheapest, lowest = p, quote.Monthly.Cents
		}
	}
	switch {
	case cheapest.serverType != nil:
		return cheapest, nil
	case !soldOut && refusal != nil:
		return cheapest, refusal
	}
	return cheapest, fmt.Errorf("every %s server type with %d CPUs and %d MiB of memory is %w in %s: try later, or choose another type or location",
		goArch(arch), least.CPUs, least.MemoryMiB, errSoldOut, strings.Join(pool.Locations, ", "))
}
