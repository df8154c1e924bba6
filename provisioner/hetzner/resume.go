package hetzner

import (
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// stillborn is the error of a server that Hetzner failed to make, and that no
// longer exists.
type stillborn struct{ error }

func (s stillborn) Unwrap() error { return s.error }

// reclaim looks for the server of an order that failed with cause, since an
// earlier attempt may have made it.
func (p *Provider) reclaim(ctx context.Context, a api, node string, cause error) (*hcloud.Server, error) {
	found, err := a.servers(ctx, fmt.Sprintf("%s=%s,%s=%s", labelID, p.cluster.ID, labelNode, node))
	if err != nil {
		return nil, fmt.Errorf("%w; the server may exist all the same: %w", cause, err)
	}
	if len(found) == 0 {
		if hcloud.IsError(cause, hcloud.ErrorCodeUniquenessError) {
			return nil, fmt.Errorf("%w; the name is taken by a server that is not this cluster's", cause)
		}
		return nil, cause
	}
	p.enrol(found[0])
	server, err := p.resume(ctx, a, found[0].ID)
	if server == nil && err == nil {
		return nil, fmt.Errorf("server %s (id %d) vanished while it was being created", node, found[0].ID)
	}
	return server, err
}

// resume brings a server that was ordered earlier to running. It returns nil
// and no error if the server turns out to be gone.
func (p *Provider) resume(ctx context.Context, a api, id int64) (*hcloud.Server, error) {
	a.say(fmt.Sprintf("server %d was ordered earlier", id))
	var failure error
	actions, err := a.serverActions(ctx, id)
	if err != nil && !hcloud.IsError(err, hcloud.ErrorCodeNotFound) {
		return nil, err
	}
	for _, action := range actions {
		switch err := p.actions.wait(ctx, a.say, action); {
		case err != nil && !actionFailed(err):
			return nil, fmt.Errorf("wait for server %d: %w", id, err)
		case action.Command == "create_server":
			failure = err
		}
	}

	server, err := a.server(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case server == nil:
		if p.strike(id); failure != nil {
			return nil, stillborn{failure}
		}
		return nil, nil
	case !p.owns(server.Labels):
		return nil, p.notOurs(server)
	case failure != nil && server.Status == hcloud.ServerStatusRunning:
		// Somebody has started it since, and may have put something on it.
		return nil, fmt.Errorf("server %s (id %d) runs, but %w; delete it in the Hetzner Console, and try again", server.Name, id, failure)
	case failure != nil:
		return nil, p.discard(ctx, a, server, failure)
	case server.Status == hcloud.ServerStatusRunning:
		return server, nil
	case server.Status == hcloud.ServerStatusOff:
		return p.powerOn(ctx, a, server)
	}
	return nil, fmt.Errorf("server %s (id %d) is %s; try again later", server.Name, id, server.Status)
}

func (p *Provider) powerOn(ctx context.Context, a api, server *hcloud.Server) (*hcloud.Server, error) {
	a.say("the server is off: powering it on")
	what := "power on server " + server.Name
	action, err := call(ctx, a, what, func() (*hcloud.Action, *hcloud.Response, error) { return a.Server.Poweron(ctx, server) })
	if err != nil {
		return nil, err
	}
	if err := p.actions.wait(ctx, a.say, action); err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	server.Status = hcloud.ServerStatusRunning
	return server, nil
}

// discard deletes a server that never came up, so that it is neither billed nor
// taken for a node, and returns the error to report.
func (p *Provider) discard(ctx context.Context, a api, server *hcloud.Server, cause error) error {
	a.say(fmt.Sprintf("deleting server %d, which Hetzner failed to create", server.ID))
	if err := p.deleteServer(ctx, a, server.ID); err != nil {
		// Only the text of cause is kept, so that no other location is tried.
		return fmt.Errorf("create server %s: %s; it may still be billed: %w", server.Name, cause.Error(), err)
	}
	return stillborn{fmt.Errorf("create server %s: %w", server.Name, cause)}
}
