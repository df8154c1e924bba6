package hetznerapi

import (
	"context"
	"errors"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// idleServer finds the request's server, which takes one action at a time.
func (s *Server) idleServer(c *call) (*server, error) {
	srv, err := s.findServer(c)
	if err == nil && srv.busy {
		return nil, fail("locked", "cannot perform operation because server is locked")
	}
	return srv, err
}

// power returns the handler that cuts a server's power, or supplies it, or both.
func (s *Server) power(command string, cut, supply bool) handler {
	return func(c *call) (reply, error) {
		srv, err := s.idleServer(c)
		if err != nil {
			return reply{}, err
		}
		before := *srv
		srv.busy, srv.status = true, "stopping"
		if supply {
			srv.status = "starting"
		}
		a := s.newAction(c.project, command, "server", srv.id)
		s.background(func(ctx context.Context) error {
			return s.switchPower(ctx, &before, cut, supply)
		}, func(err error) {
			srv.busy, srv.status = false, "off"
			if err == nil && supply {
				srv.booted, srv.status = true, "running"
			}
		}, a)
		return created(schema.ActionGetResponse{Action: *a})
	}
}

func (s *Server) switchPower(ctx context.Context, srv *server, cut, supply bool) error {
	running := srv.status == "running"
	if cut && running {
		if err := s.backend.PowerOff(ctx, srv.host.Name); err != nil {
			return err
		}
		running = false
	}
	switch {
	case !supply || running:
		return nil
	case srv.broken:
		return errors.New("the server was never created properly")
	case !srv.booted:
		return s.backend.Boot(ctx, srv.host)
	}
	return s.backend.PowerOn(ctx, srv.host.Name)
}

func (s *Server) deleteServer(c *call) (reply, error) {
	srv, err := s.idleServer(c)
	if err != nil {
		return reply{}, err
	}
	if srv.protected {
		return reply{}, fail("protected", "server is delete protected")
	}
	srv.busy, srv.status = true, "deleting"
	a := s.newAction(c.project, "delete_server", "server", srv.id)
	s.background(func(ctx context.Context) error {
		return s.backend.Destroy(ctx, srv.host.Name)
	}, func(err error) {
		srv.busy, srv.status = false, "off"
		if err == nil {
			c.forget(srv)
		}
	}, a)
	return ok(schema.ServerDeleteResponse{Action: *a})
}

func (s *Server) protectServer(c *call) (reply, error) {
	srv, err := s.idleServer(c)
	if err != nil {
		return reply{}, err
	}
	var req schema.ServerProtection
	if err := c.decode(&req); err != nil {
		return reply{}, err
	}
	if req.Delete != req.Rebuild {
		return reply{}, invalid("delete", "must have the same value as rebuild")
	}
	srv.protected = req.Delete
	return created(schema.ActionGetResponse{Action: s.formality(c.project, "change_protection", "server", srv.id, nil)})
}
