package cloud

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/provisioner"
)

// everything is the stages of a whole survey.
const everything = ^Search

// survey is a driver and its scope.
type survey[S any] struct {
	Driver[S]
	scope Scope
}

func (s survey[S]) fork(edit func(*Scope)) survey[S] {
	edit(&s.scope)
	return survey[S]{s.Fork(s.scope), s.scope}
}

func (s survey[S]) servers() []S { return *s.Servers().Found }

// owns is the one test of ownership. A name alone proves nothing.
func (s survey[S]) owns(id Identity) bool {
	return id.Owner != "" && id.Owner == s.scope.Cluster.ID
}

func (s survey[S]) notOurs(id Identity) error {
	c := s.scope.Cluster
	return provisioner.Refusef("server %s (id %s) does not carry the label %s=%s, so hk will not touch it: if it belongs to cluster %s, put the label back", id.Name, id.ID, s.Servers().OwnerLabel, c.ID, c.Name)
}

func (s survey[S]) kinds(stages Stage) []Kind {
	return Where(s.Kinds(), func(k Kind) bool { return k.traits().in(stages) })
}

// read lists the kinds of some stages, and the servers if asked to.
func (s survey[S]) read(ctx context.Context, stages Stage, servers bool) error {
	if s.scope.Cluster.ID == "" && stages != Search {
		return errors.New("the cluster has no id, so nothing in the cloud can be told to be its own")
	}
	if err := s.Connect(ctx); err != nil {
		return err
	}
	kinds := s.kinds(stages)
	if servers {
		kinds = append(kinds, s.Servers())
	}
	g, together := errgroup.WithContext(ctx)
	for _, k := range Where(kinds, func(k Kind) bool { return !k.traits().dependent }) {
		g.Go(func() error { return s.list(together, k) })
	}
	err := g.Wait()
	for _, k := range kinds {
		if err == nil && k.traits().dependent {
			err = s.list(ctx, k)
		}
	}
	return err
}

// list checks each resource itself, since a cloud may ignore a filter that it does not know.
func (s survey[S]) list(ctx context.Context, k Kind) error {
	return k.list(ctx, func(id Identity) bool {
		if s.scope.Cluster.ID == "" {
			return id.Owner != "" && id.Cluster == s.scope.Cluster.Name
		}
		return s.owns(id) && cmp.Or(s.scope.Node, id.Key) == id.Key
	})
}

// identities returns all that has been read.
func (s survey[S]) identities() []Identity {
	all := s.Servers().identities()
	for _, k := range s.Kinds() {
		all = append(all, k.identities()...)
	}
	return all
}

// blocker returns the first reason why the cluster cannot be as it is wanted.
func (s survey[S]) blocker() error {
	for _, k := range append(s.Kinds(), s.Servers()) {
		if check := k.traits().check; check != nil {
			if err := check(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s survey[S]) changes(stage Stage) (changes []provisioner.Change) {
	for _, k := range s.kinds(stage) {
		for _, c := range k.changes(stage) {
			changes = append(changes, c.Change)
		}
	}
	return changes
}

// apply brings one kind after the other to what a stage wants, so each finds what it builds on.
func (s survey[S]) apply(ctx context.Context, stage Stage) (sent int, err error) {
	for _, k := range s.kinds(stage) {
		n, err := s.converge(ctx, k, stage)
		if sent += n; err != nil {
			return sent, err
		}
	}
	return sent, nil
}

// converge applies a stage to one kind. A cloud turns down a change to a load balancer that names
// a server which has gone since it was listed, so after such a failure the servers are listed again too.
func (s survey[S]) converge(ctx context.Context, k Kind, stage Stage) (sent int, err error) {
	return Converge(ctx, func() []Change { return k.changes(stage) }, func(ctx context.Context, failed bool) error {
		if failed && stage&(Balancers|Members) != 0 {
			if err := s.list(ctx, s.Servers()); err != nil {
				return err
			}
		}
		return s.list(ctx, k)
	})
}

// remove deletes all that was read of some stages, in reverse order. It stops at the first that stays, since that needs the rest.
func (s survey[S]) remove(ctx context.Context, stages Stage) error {
	for _, k := range slices.Backward(s.kinds(stages)) {
		if _, err := Converge(ctx, k.removals, func(ctx context.Context, _ bool) error { return s.list(ctx, k) }); err != nil {
			return err
		}
	}
	return nil
}
