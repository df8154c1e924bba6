package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumetypes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/availabilityzones"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/limits"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"github.com/hk/hk/provisioner"
)

// plan is what Create orders for a node.
type plan struct {
	provisioner.Quote
	flavor flavors.Flavor
	image  string
	// zones are in the order to try them.
	zones []string
}

// catalogue is what the cloud offers, and what the cluster has of it.
type catalogue struct {
	flavors []flavors.Flavor
	images  []images.Image
	zones   []availabilityzones.AvailabilityZone
	classes []volumetypes.VolumeType
	limits  *limits.Limits
}

func (p *Provider) catalogue(ctx context.Context) (c catalogue, err error) {
	l := p.lookups(ctx)
	look(l, "flavours", &c.flavors, func(ctx context.Context) ([]flavors.Flavor, error) {
		return all(ctx, flavors.ListDetail(p.nova, nil), flavors.ExtractFlavors)
	})
	look(l, "images", &c.images, func(ctx context.Context) ([]images.Image, error) {
		return all(ctx, images.List(p.glance, images.ListOpts{Status: images.ImageStatusActive}), images.ExtractImages)
	})
	look(l, "availability zones", &c.zones, func(ctx context.Context) ([]availabilityzones.AvailabilityZone, error) {
		// The library cannot walk this list of one page.
		page, err := availabilityzones.List(p.nova).AllPages(ctx)
		if err != nil {
			return nil, err
		}
		zones, err := availabilityzones.ExtractAvailabilityZones(page)
		return where(zones, func(z availabilityzones.AvailabilityZone) bool { return z.ZoneState.Available }), err
	})
	look(l, "limits", &c.limits, func(ctx context.Context) (*limits.Limits, error) { return limits.Get(ctx, p.nova, nil).Extract() })
	if p.cinder != nil && slices.ContainsFunc(slices.Collect(maps.Values(p.pools)), func(pool Pool) bool { return pool.Volume != nil }) {
		look(l, "volume classes", &c.classes, func(ctx context.Context) ([]volumetypes.VolumeType, error) {
			return all(ctx, volumetypes.List(p.cinder, nil), volumetypes.ExtractVolumeTypes)
		})
	}
	err = l.Wait()
	return c, err
}

// Quote implements provisioner.Provider. It reports every pool's problem at once. OpenStack has no prices.
func (p *Provider) Quote(ctx context.Context, orders []provisioner.Order) ([]provisioner.Quote, error) {
	if len(orders) == 0 {
		return nil, nil
	}
	s, _, err := p.surveyGround(ctx)
	if err != nil {
		return nil, err
	}
	c, err := p.catalogue(ctx)
	if err != nil {
		return nil, err
	}
	_, err = p.externalNetwork(ctx)
	problems, failed := []error{err}, map[string]bool{}
	used := map[[2]string]int{}
	for _, server := range s.servers {
		used[[2]string{server.Metadata[keyPool], server.Zone}]++
	}
	var quotes []provisioner.Quote
	var more []flavors.Flavor
	plans := map[string]plan{}
	for _, order := range orders {
		planned, err := c.plan(p.pools[order.Pool], order)
		if err != nil {
			if !failed[order.Pool] {
				problems, failed[order.Pool] = append(problems, fmt.Errorf("pool %s: %w", order.Pool, err)), true
			}
			continue
		}
		slices.SortStableFunc(planned.zones, func(a, b string) int { return used[[2]string{order.Pool, a}] - used[[2]string{order.Pool, b}] })
		if existing := first(s.servers, func(s server) bool { return s.node() == order.Node }); existing != nil {
			planned.Location = existing.Zone
		} else {
			planned.Location, more = planned.zones[0], append(more, planned.flavor)
			used[[2]string{order.Pool, planned.Location}]++
		}
		plans[order.Node], quotes = planned, append(quotes, planned.Quote)
	}
	if err := errors.Join(append(problems, c.checkQuota(more))...); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.Copy(p.plans, plans)
	return quotes, nil
}

func (c catalogue) plan(pool Pool, order provisioner.Order) (planned plan, err error) {
	// A server tells only its flavour's name, so an id would never fit its pool.
	if planned.flavor, err = pick("flavour", pool.Flavor, c.flavors, func(f flavors.Flavor) (id, name string) { return f.Name, f.Name }); err != nil {
		return planned, err
	}
	if err := order.CheckSize("the flavour "+pool.Flavor, provisioner.Size{CPUs: planned.flavor.VCPUs, MemoryMiB: planned.flavor.RAM}); err != nil {
		return planned, err
	}
	image, err := pick("image", pool.Image, c.images, func(i images.Image) (id, name string) { return i.ID, i.Name })
	if err != nil {
		return planned, err
	}
	planned.image, planned.Quote = image.ID, provisioner.Quote{Type: pool.Flavor, Image: pool.Image, Arch: "amd64"}
	if image.Properties["architecture"] == "aarch64" || image.Properties["hw_architecture"] == "aarch64" {
		planned.Arch = "arm64"
	}
	if err := c.checkDisk(pool, planned.flavor, image); err != nil {
		return planned, err
	}

	var known []string
	for _, zone := range c.zones {
		known = append(known, zone.ZoneName)
	}
	if planned.zones = slices.Clone(pool.Zones); order.Location != "" && slices.Contains(known, order.Location) {
		planned.zones = []string{order.Location}
	} else if len(pool.Zones) == 0 {
		planned.zones = slices.Sorted(slices.Values(known))
	}
	if unknown := where(planned.zones, func(zone string) bool { return !slices.Contains(known, zone) }); len(unknown) > 0 || len(known) == 0 {
		return planned, provisioner.Refusef("there is no availability zone %s; choose from: %s", provisioner.Choices(unknown), provisioner.Choices(known))
	}
	return planned, nil
}

func (c catalogue) checkDisk(pool Pool, flavor flavors.Flavor, image images.Image) (err error) {
	size := flavor.Disk
	if v := pool.Volume; v != nil {
		if size = v.Size; v.Type != "" || len(c.classes) == 0 {
			_, err = pick("volume class", v.Type, c.classes, func(t volumetypes.VolumeType) (id, name string) { return t.ID, t.Name })
		}
	}
	switch {
	case size == 0:
		return provisioner.Refusef("the flavour %s has no disk, so the pool needs a volume", flavor.Name)
	case size < image.MinDiskGigabytes:
		return provisioner.Refusef("the image %s needs a disk of %d GiB, and this one has %d", image.Name, image.MinDiskGigabytes, size)
	}
	return err
}

// checkQuota finds Nova's limits before half a cluster is made. A negative one is none.
func (c catalogue) checkQuota(more []flavors.Flavor) (err error) {
	var cores, memory int
	for _, f := range more {
		cores, memory = cores+f.VCPUs, memory+f.RAM
	}
	check := func(what string, needed, used, most int) {
		if needed > 0 && most >= 0 && used+needed > most {
			err = errors.Join(err, provisioner.Refusef("this needs %d more %s, and your OpenStack quota has room for %d", needed, what, max(most-used, 0)))
		}
	}
	quota := c.limits.Absolute
	check("servers", len(more), quota.TotalInstancesUsed, quota.MaxTotalInstances)
	check("cores", cores, quota.TotalCoresUsed, quota.MaxTotalCores)
	check("MiB of memory", memory, quota.TotalRAMUsed, quota.MaxTotalRAMSize)
	return err
}
