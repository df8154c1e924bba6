package hetzner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

const (
	groupSize        = 10
	groupsPerProject = 50
)

// placement is a node's place in a placement group. A nil group means that the
// project had room for no more of them.
type placement struct{ group *hcloud.PlacementGroup }

// place gives each order a place in one of its pool's groups, and makes the
// groups that this needs.
func (p *Provider) place(ctx context.Context, s survey, orders []provisioner.Order) (map[string]placement, error) {
	placements := map[string]placement{}
	for _, server := range s.servers {
		placements[server.Labels[labelNode]] = placement{server.PlacementGroup}
	}
	waiting := map[string][]string{}
	for _, order := range orders {
		if _, placed := placements[order.Node]; !placed {
			waiting[order.Pool] = append(waiting[order.Pool], order.Node)
		}
	}
	// Masters and etcd are small pools, and must not lose their groups to workers.
	pools := slices.SortedFunc(maps.Keys(waiting), func(a, b string) int {
		return cmp.Or(len(waiting[a])-len(waiting[b]), cmp.Compare(a, b))
	})
	for _, pool := range pools {
		nodes := waiting[pool]
		fill := func(g *hcloud.PlacementGroup, room int) {
			for ; room > 0 && len(nodes) > 0; room-- {
				placements[nodes[0]], nodes = placement{g}, nodes[1:]
			}
		}
		for _, g := range s.groups {
			if g.Labels[labelPool] == pool {
				fill(g, groupSize-len(g.Servers))
			}
		}
		for len(nodes) > 0 && s.allGroups < groupsPerProject {
			g, err := p.createGroup(ctx, pool, s.groups)
			if hcloud.IsError(err, hcloud.ErrorCodeResourceLimitExceeded) {
				break
			}
			if err != nil {
				return nil, err
			}
			s.groups, s.allGroups = append(s.groups, g), s.allGroups+1
			fill(g, groupSize-len(g.Servers))
		}
		fill(nil, len(nodes))
	}
	return placements, nil
}

func (p *Provider) createGroup(ctx context.Context, pool string, existing []*hcloud.PlacementGroup) (*hcloud.PlacementGroup, error) {
	var name string
	named := func(g *hcloud.PlacementGroup) bool { return g.Name == name }
	for n := 1; name == "" || slices.ContainsFunc(existing, named); n++ {
		name = p.sharedName(pool, strconv.Itoa(n))
	}
	result, err := call(ctx, p.api, "create placement group "+name, func() (hcloud.PlacementGroupCreateResult, *hcloud.Response, error) {
		return p.api.PlacementGroup.Create(ctx, hcloud.PlacementGroupCreateOpts{
			Name: name, Type: hcloud.PlacementGroupTypeSpread, Labels: withLabel(p.labels(), labelPool, pool),
		})
	})
	if err == nil {
		return result.PlacementGroup, p.actions.wait(ctx, p.api.say, result.Action)
	}
	if mayExist(err) {
		found, listErr := p.api.groups(ctx, labelID+"="+p.cluster.ID)
		if i := slices.IndexFunc(found, named); listErr == nil && i >= 0 {
			return found[i], nil
		}
	}
	return nil, err
}
