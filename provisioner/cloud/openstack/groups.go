package openstack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"

	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/cloud/openstack/config"
	tf "github.com/hk/hk/provisioner/terraform"
)

func (d *driver) keyName() string {
	return d.name(fmt.Sprintf("%.4x", sha256.Sum256([]byte(d.Cluster.AuthorizedKey))))
}

func (d *driver) keyKind() cloud.Kind {
	return cloud.Handler[string]{
		Name: "key pair", Stage: cloud.Shared, Found: &d.keys, List: d.listKeys,
		Identify: func(name string) cloud.Identity { id := d.named(name, name); id.OfUser = true; return id },
		Want: func(cloud.Stage) []cloud.Wanted[string] {
			return cloud.Where([]cloud.Wanted[string]{cloud.Want[string](d.keyName(), "create key pair "+d.keyName(), func(ctx context.Context) error {
				return keypairs.Create(ctx, d.nova, keypairs.CreateOpts{Name: d.keyName(), PublicKey: d.Cluster.AuthorizedKey}).Err
			})}, func(cloud.Wanted[string]) bool { return len(d.Orders) > 0 })
		},
		Delete: func(ctx context.Context, name string) error { return keypairs.Delete(ctx, d.nova, name, nil).Err },
		HCL: func(m *tf.Module) {
			m.Resource("openstack_compute_keypair_v2", d.Cluster.Name).Set("name", tf.Text(d.name("key"))).Set("public_key", tf.Text(d.Cluster.AuthorizedKey))
		},
	}
}

// listKeys follows the pages itself, where the library reads only the first.
func (d *driver) listKeys(ctx context.Context) (names []string, err error) {
	for url := d.nova.ServiceURL("os-keypairs"); url != "" && err == nil; {
		var page struct {
			Keypairs []struct{ Keypair struct{ Name string } }
			Links    []gophercloud.Link `json:"keypairs_links"`
		}
		if _, err := d.nova.Get(ctx, url, &page, nil); err != nil { //nolint:bodyclose // The library does.
			return nil, err
		}
		for _, item := range page.Keypairs {
			names = append(names, item.Keypair.Name)
		}
		url, err = gophercloud.ExtractNextURL(page.Links)
	}
	return names, err
}

func (d *driver) groupKind() cloud.Kind {
	return cloud.Handler[servergroups.ServerGroup]{
		Name: "server group", Stage: cloud.Shared, Found: &d.groups, Want: d.wantGroups,
		List: func(ctx context.Context) ([]servergroups.ServerGroup, error) {
			return all(ctx, servergroups.List(d.nova, nil), servergroups.ExtractServerGroups)
		},
		Identify: func(g servergroups.ServerGroup) cloud.Identity { return d.named(g.ID, g.Name) },
		Delete: func(ctx context.Context, g servergroups.ServerGroup) error {
			return servergroups.Delete(ctx, d.nova, g.ID).Err
		},
		HCL: func(m *tf.Module) {
			for _, place := range d.Tens() {
				m.Resource("openstack_compute_servergroup_v2", d.Cluster.Name, place[0], place[1]).Set("name", tf.Text(d.name(place[:]...))).Set("policies", tf.Texts(d.pool(place[0]).Policy()))
			}
		},
	}
}

// wantGroups lets a pool that only prefers to be spread do without, where the quota allows no more.
func (d *driver) wantGroups(cloud.Stage) (wanted []cloud.Wanted[servergroups.ServerGroup]) {
	var groups []cloud.Group
	for _, g := range d.groups {
		pool := d.keyOf(g.Name[:strings.LastIndex(g.Name, "-")])
		if policy := d.pool(pool).Policy(); *cmp.Or(g.Policy, &policy) != policy {
			pool = ""
		}
		groups = append(groups, cloud.Group{ID: g.ID, Name: g.Name, Pool: pool, Members: len(g.Members)})
	}
	d.places, groups = cloud.Place(d.Orders, groups, d.name)
	for _, g := range groups {
		w := cloud.Want[servergroups.ServerGroup](g.Name, "create server group "+g.Name, func(ctx context.Context) error {
			return servergroups.Create(ctx, d.nova, servergroups.CreateOpts{Name: g.Name, Policy: d.pool(g.Pool).Policy()}).Err
		})
		w.Optional = d.pool(g.Pool).Policy() == config.SoftSpread
		wanted = append(wanted, w)
	}
	return wanted
}
