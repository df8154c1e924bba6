package hetzner

import (
	"cmp"
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner/cloud"
	tf "github.com/hk/hk/provisioner/terraform"
)

const groupsPerProject = 50

func (d *driver) groupKind() cloud.Kind {
	return cloud.Handler[*hcloud.PlacementGroup]{
		Name: "placement group", Stage: cloud.Shared, Also: cloud.Search, Found: &d.groups,
		List: func(ctx context.Context) (_ []*hcloud.PlacementGroup, err error) {
			page, order := selecting("")
			d.allGroups, err = d.client.PlacementGroup.AllWithOpts(ctx, hcloud.PlacementGroupListOpts{ListOpts: page, Sort: order})
			return d.allGroups, err
		},
		Identify: func(g *hcloud.PlacementGroup) cloud.Identity { return identify(g.ID, g.Name, g.Labels, g.Name) },
		Want:     d.wantGroups, Delete: deleting(d.client.PlacementGroup.Delete),
		Mark: func(ctx context.Context, g *hcloud.PlacementGroup) error {
			return failure(d.client.PlacementGroup.Update(ctx, g, hcloud.PlacementGroupUpdateOpts{Labels: withLabel(g.Labels, labelEstablished, "true")}))
		},
		HCL: func(m *tf.Module) {
			for _, place := range d.Tens() {
				d.resource(m, "hcloud_placement_group", withLabel(d.labels(), labelPool, place[0]), place[:]...).Set("type", tf.Text("spread"))
			}
		},
	}
}

func (d *driver) wantGroups(cloud.Stage) (wanted []cloud.Wanted[*hcloud.PlacementGroup]) {
	var groups []cloud.Group
	for _, g := range d.groups {
		groups = append(groups, cloud.Group{ID: g.Name, Name: g.Name, Pool: g.Labels[labelPool], Members: len(g.Servers)})
	}
	d.places, groups = cloud.Place(d.newOrders(), groups, d.name)
	// One that turns out never to have started is ordered again, in the place that it leaves.
	for _, s := range cloud.Where(d.servers, func(s server) bool { return s.PlacementGroup != nil }) {
		d.places[s.Labels[labelNode]] = s.PlacementGroup.Name
	}
	for _, g := range groups[:min(len(groups), max(0, groupsPerProject-len(d.allGroups)))] {
		w := cloud.Want[*hcloud.PlacementGroup](g.Name, "create placement group "+g.Name, func(ctx context.Context) error {
			result, _, err := d.client.PlacementGroup.Create(ctx, hcloud.PlacementGroupCreateOpts{Name: g.Name, Type: hcloud.PlacementGroupTypeSpread, Labels: withLabel(d.labels(), labelPool, g.Pool)})
			return cmp.Or(err, d.wait(ctx, result.Action))
		})
		w.Optional = true
		wanted = append(wanted, w)
	}
	return wanted
}
