package hetznerapi

import (
	"context"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

func (s *Server) newAction(p *project, command, kind string, id int64) *schema.Action {
	a := &schema.Action{
		ID: s.nextID(), Status: "running", Command: command, Started: now(),
		Resources: []schema.ActionResourceReference{{ID: id, Type: kind}},
	}
	p.actions[a.ID] = a
	return a
}

// background does work outside the lock, then under it tells settle and ends
// the actions. As the caller holds the lock, its reply shows them running.
func (s *Server) background(work func(context.Context) error, settle func(error), actions ...*schema.Action) {
	delay := s.faults.actionDelay
	s.working.Go(func() {
		if !sleep(s.lifetime, delay) {
			return
		}
		err := work(s.lifetime)
		s.mu.Lock()
		defer s.mu.Unlock()
		settle(err)
		for _, a := range actions {
			a.Status, a.Progress, a.Finished = "success", 100, new(now())
			if err != nil {
				e := asAPIError(err, "action_failed")
				a.Status, a.Error = "error", &schema.ActionError{Code: e.Code, Message: e.Message}
			}
		}
	})
}

// formality is an action for work that is already done, with that outcome.
// Clients still have to wait for it.
func (s *Server) formality(p *project, command, kind string, id int64, outcome error) schema.Action {
	a := s.newAction(p, command, kind, id)
	s.background(func(context.Context) error { return outcome }, func(error) {}, a)
	return *a
}

func (s *Server) getAction(c *call) (reply, error) {
	a := c.actions[c.pathID()]
	if a == nil {
		return reply{}, notFound("action")
	}
	return ok(schema.ActionGetResponse{Action: *a})
}

func (s *Server) listActions(c *call) (reply, error) {
	ids := c.request.URL.Query()["id"]
	if len(ids) == 0 {
		return removedEndpoint(c)
	}
	if len(ids) > maxPage {
		return reply{}, invalid("id", "at most %d ids", maxPage)
	}
	var found []*schema.Action
	for _, text := range ids {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return reply{}, invalid("id", "must be a number")
		}
		if a := c.actions[id]; a != nil {
			found = append(found, a)
		}
	}
	return ok(map[string][]*schema.Action{"actions": orEmpty(found)})
}

func (s *Server) listServerActions(c *call) (reply, error) {
	srv, err := s.findServer(c)
	if err != nil {
		return reply{}, err
	}
	var found []*schema.Action
	for _, a := range c.actions {
		if a.Resources[0].ID == srv.id && c.wants("status", a.Status) {
			found = append(found, a)
		}
	}
	slices.SortFunc(found, func(a, b *schema.Action) int { return int(a.ID - b.ID) })
	return page(s, c, "actions", found, itself)
}
