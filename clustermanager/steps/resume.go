package steps

import (
	"context"
	"errors"
	"slices"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
)

// Resume ends the node's turn: it waits until the node works, and puts it back in service.
type Resume struct{}

// Plan describes the step, by what an earlier run left of the node's turn.
func (a Resume) Plan(cordoned, withdrawn bool) graph.Step {
	s := graph.Step{Name: "back in service", Action: a}
	if cordoned {
		s.Changes = graph.Update.Of("lift hk's cordon")
	}
	if withdrawn {
		s.Changes = append(s.Changes, graph.Update.Of("put it back behind the load balancers")...)
	}
	return s
}

func (Resume) run(ctx context.Context, t task) error {
	var facts *node.Facts
	if err := t.await(ctx, readyTimeout, "the node to work", func() (err error) {
		switch facts, err = t.Refresh(ctx, t.n); {
		case err != nil:
			return err
		case t.n.Etcd == state.Voter && !facts.Is[node.EtcdHealthy]:
			return errors.New("its etcd member is not healthy")
		case t.n.IsMaster() && !facts.Is[node.APIReady]:
			return errors.New("its API server is not ready")
		}
		return nil
	}); err != nil {
		return err
	}
	if t.n.HasKubelet() && !t.n.Spare {
		if err := t.awaitNode(ctx, facts.BootID); err != nil {
			return err
		}
		if err := t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.Uncordon(ctx, t.n.Name) }); err != nil {
			return err
		}
	}
	if err := t.reinstate(ctx); err != nil {
		return err
	}
	return t.Live.Update(func(s *state.State) {
		// A narrow command gives a turn without the renewal that is due.
		s.Node(t.n.Name).Renew = t.n.Renew && !t.planned(Renew{})
		s.Operation.Pending = slices.DeleteFunc(s.Operation.Pending, func(name string) bool { return name == t.n.Name })
	})
}
