package hetzner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

// Delete implements provisioner.Provider. It refuses a server that has not been
// seen to carry the cluster's label.
func (p *Provider) Delete(ctx context.Context, machineID string) error {
	server, err := p.ownServer(ctx, machineID)
	if server == nil {
		return err
	}
	return p.deleteServer(ctx, p.api, server.ID)
}

// ownServer returns a server that has been seen to carry the cluster's label, and nil for one that is gone.
func (p *Provider) ownServer(ctx context.Context, machineID string) (*hcloud.Server, error) {
	id, err := parseID(machineID)
	if known := p.enrolled(id); err != nil || known != nil {
		return known, err
	}
	server, err := p.api.server(ctx, id)
	if server != nil && !p.owns(server.Labels) {
		return nil, p.notOurs(server)
	}
	return server, err
}

func (p *Provider) deleteServer(ctx context.Context, a api, id int64) error {
	what := "delete server " + formatID(id)
	result, err := call(ctx, a, what, func() (*hcloud.ServerDeleteResult, *hcloud.Response, error) {
		return a.Server.DeleteWithResult(ctx, &hcloud.Server{ID: id})
	})
	if err == nil {
		if err := p.actions.wait(ctx, a.say, result.Action); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	} else if !hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
		return err
	}
	p.strike(id)
	return nil
}

// deletable describes a resource that one request removes.
func deletable[T any](a api, r provisioner.Resource, what T, request func(context.Context, T) (*hcloud.Response, error)) provisioner.Removable {
	return provisioner.Removable{Resource: r, Remove: func(ctx context.Context) error {
		_, err := call(ctx, a, "delete it", func() (struct{}, *hcloud.Response, error) {
			resp, err := request(ctx, what)
			return struct{}{}, resp, err
		})
		return err
	}}
}

// shared is in the order of removal. What says that the cluster is established,
// and in this project, goes last.
func (p *Provider) shared(s survey) []provisioner.Removable {
	var all []provisioner.Removable
	for _, b := range s.balancers {
		r := resource("load balancer", b.Name, b.ID)
		r.Kept = b.Labels[labelKeep] != ""
		all = append(all, provisioner.Removable{Resource: r, Remove: func(ctx context.Context) error { return provisioner.DoAll(ctx, p.dismissal(b)) }})
	}
	if s.network != nil && p.owns(s.network.Labels) {
		all = append(all, deletable(p.api, resource("network", s.network.Name, s.network.ID), s.network, p.api.Network.Delete))
	}
	for _, k := range s.keys {
		all = append(all, deletable(p.api, resource("SSH key", k.Name, k.ID), k, p.api.SSHKey.Delete))
	}
	for _, g := range slices.Backward(s.groups) {
		all = append(all, deletable(p.api, resource("placement group", g.Name, g.ID), g, p.api.PlacementGroup.Delete))
	}
	for _, f := range slices.Concat(s.temporarySSH, s.firewalls) {
		all = append(all, deletable(p.api, resource("firewall", f.Name, f.ID), f, p.api.Firewall.Delete))
	}
	return all
}

func resource(kind, name string, id int64) provisioner.Resource {
	return provisioner.Resource{Kind: kind, Name: name, ID: formatID(id)}
}

// Destroy implements provisioner.Provider. It never takes the firewall off a
// server: one that somebody else put behind it leaves it in use, and named in
// the error.
func (p *Provider) Destroy(ctx context.Context) error {
	s, err := p.survey(ctx)
	if err != nil {
		return err
	}
	var remaining []string
	for _, server := range s.servers {
		if server.Status != hcloud.ServerStatusDeleting {
			remaining = append(remaining, server.Name)
		}
	}
	if len(remaining) > 0 {
		return fmt.Errorf("the cluster still has servers, which are billed: %s", provisioner.Choices(remaining))
	}
	var left error
	for _, r := range p.shared(s) {
		err := r.Remove(ctx)
		if err == nil || !r.Kept && hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
			continue
		}
		left = errors.Join(left, fmt.Errorf("%s %s (id %s) is left: %w", r.Kind, r.Name, r.ID, err))
		if !hcloud.IsError(err, hcloud.ErrorCodeResourceInUse) {
			break // the rest would only meet the same error
		}
	}
	return left
}

// Leftovers implements provisioner.Provider.
func (p *Provider) Leftovers(ctx context.Context, machineIDs []string) ([]provisioner.Resource, error) {
	if len(machineIDs) == 0 {
		return nil, nil
	}
	among := func(s *hcloud.Server) bool { return s != nil && slices.Contains(machineIDs, formatID(s.ID)) }
	var aimed func(hcloud.LoadBalancerTarget) bool
	aimed = func(t hcloud.LoadBalancerTarget) bool {
		// A label selector lists the servers that it matches as its own targets.
		return t.Server != nil && among(t.Server.Server) || slices.ContainsFunc(t.Targets, aimed)
	}
	volumes, err := p.api.volumes(ctx)
	if err != nil {
		return nil, err
	}
	balancers, err := p.api.balancers(ctx)
	if err != nil {
		return nil, err
	}
	var left []provisioner.Resource
	for _, v := range volumes {
		if among(v.Server) && !p.owns(v.Labels) {
			left = append(left, resource("volume", v.Name, v.ID))
		}
	}
	for _, b := range balancers {
		if slices.ContainsFunc(b.Targets, aimed) && !p.owns(b.Labels) {
			left = append(left, resource("load balancer", b.Name, b.ID))
		}
	}
	return left, nil
}
