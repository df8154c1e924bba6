package hetzner

import (
	"context"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// byID keeps pages stable while resources are being added.
func byID() []string { return []string{"id:asc"} }

func (a api) servers(ctx context.Context, selector string) ([]*hcloud.Server, error) {
	return list(ctx, a, "servers", selector, func(o hcloud.ListOpts) ([]*hcloud.Server, *hcloud.Response, error) {
		return a.Server.List(ctx, hcloud.ServerListOpts{ListOpts: o, Sort: byID()})
	})
}

// server returns nil if the API says that there is no such server.
func (a api) server(ctx context.Context, id int64) (*hcloud.Server, error) {
	return call(ctx, a, "read server "+formatID(id), func() (*hcloud.Server, *hcloud.Response, error) {
		return a.Server.GetByID(ctx, id)
	})
}

func (a api) serverActions(ctx context.Context, id int64) ([]*hcloud.Action, error) {
	return list(ctx, a, "the actions of server "+formatID(id), "", func(o hcloud.ListOpts) ([]*hcloud.Action, *hcloud.Response, error) {
		return a.Server.Action.ListFor(ctx, &hcloud.Server{ID: id}, hcloud.ActionListOpts{ListOpts: o})
	})
}

func (a api) firewalls(ctx context.Context, selector string) ([]*hcloud.Firewall, error) {
	return list(ctx, a, "firewalls", selector, func(o hcloud.ListOpts) ([]*hcloud.Firewall, *hcloud.Response, error) {
		return a.Firewall.List(ctx, hcloud.FirewallListOpts{ListOpts: o, Sort: byID()})
	})
}

func (a api) groups(ctx context.Context, selector string) ([]*hcloud.PlacementGroup, error) {
	return list(ctx, a, "placement groups", selector, func(o hcloud.ListOpts) ([]*hcloud.PlacementGroup, *hcloud.Response, error) {
		return a.PlacementGroup.List(ctx, hcloud.PlacementGroupListOpts{ListOpts: o, Sort: byID()})
	})
}

func (a api) keys(ctx context.Context, selector string) ([]*hcloud.SSHKey, error) {
	return list(ctx, a, "SSH keys", selector, func(o hcloud.ListOpts) ([]*hcloud.SSHKey, *hcloud.Response, error) {
		return a.SSHKey.List(ctx, hcloud.SSHKeyListOpts{ListOpts: o, Sort: byID()})
	})
}

func (a api) volumes(ctx context.Context) ([]*hcloud.Volume, error) {
	return list(ctx, a, "volumes", "", func(o hcloud.ListOpts) ([]*hcloud.Volume, *hcloud.Response, error) {
		return a.Volume.List(ctx, hcloud.VolumeListOpts{ListOpts: o, Sort: byID()})
	})
}

func (a api) balancers(ctx context.Context) ([]*hcloud.LoadBalancer, error) {
	return list(ctx, a, "load balancers", "", func(o hcloud.ListOpts) ([]*hcloud.LoadBalancer, *hcloud.Response, error) {
		return a.LoadBalancer.List(ctx, hcloud.LoadBalancerListOpts{ListOpts: o, Sort: byID()})
	})
}

func (a api) networks(ctx context.Context) ([]*hcloud.Network, error) {
	return list(ctx, a, "networks", "", func(o hcloud.ListOpts) ([]*hcloud.Network, *hcloud.Response, error) {
		return a.Network.List(ctx, hcloud.NetworkListOpts{ListOpts: o, Sort: byID()})
	})
}

func (a api) types(ctx context.Context) ([]*hcloud.ServerType, error) {
	return list(ctx, a, "server types", "", func(o hcloud.ListOpts) ([]*hcloud.ServerType, *hcloud.Response, error) {
		return a.ServerType.List(ctx, hcloud.ServerTypeListOpts{ListOpts: o})
	})
}

func (a api) locations(ctx context.Context) ([]*hcloud.Location, error) {
	return list(ctx, a, "locations", "", func(o hcloud.ListOpts) ([]*hcloud.Location, *hcloud.Response, error) {
		return a.Location.List(ctx, hcloud.LocationListOpts{ListOpts: o})
	})
}

// images includes the deprecated ones, which a cluster may have started with.
func (a api) images(ctx context.Context) ([]*hcloud.Image, error) {
	return list(ctx, a, "images", "", func(o hcloud.ListOpts) ([]*hcloud.Image, *hcloud.Response, error) {
		return a.Image.List(ctx, hcloud.ImageListOpts{
			ListOpts: o, IncludeDeprecated: true,
			Type: []hcloud.ImageType{hcloud.ImageTypeSystem}, Status: []hcloud.ImageStatus{hcloud.ImageStatusAvailable},
		})
	})
}
