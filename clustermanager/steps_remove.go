package clustermanager

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// leave takes the node out of Kubernetes, alive or dead.
func (t task) leave(ctx context.Context) error {
	if err := t.checkVolumes(ctx); err != nil {
		return err
	}
	// Whoever goes on from the masters' copy must know the successor as a member.
	if t.n.IsMaster() {
		if err := t.shareState(ctx); err != nil {
			return err
		}
	}
	if t.facts(t.n.Name) != nil {
		if err := t.gate(ctx, false); err != nil {
			return err
		}
		if err := t.maintain(ctx, "leave"); err != nil {
			return err
		}
	} else if t.seen.Gone[t.n.Name] || t.seen.Off[t.n.Name] {
		err := t.withAPI(ctx, time.Minute, "its volumes to be released", func(api *kube.Client) error { return api.MarkOutOfService(ctx, t.n.Name) })
		if err != nil && ctx.Err() == nil {
			t.tell(events.Warning, fmt.Sprintf("%s: %v. Deleting its server releases them", t.n.Name, err))
		}
	}
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.Delete(ctx, t.n.Name) })
}

// retire ends the votes of all leaving masters at once, and tells those that
// stay: a state that still counted a dead one could lack a majority.
func (t task) retire(ctx context.Context) error {
	voted := false
	err := t.live.Update(func(s *state.State) {
		for i, n := range s.Nodes {
			if n.Name == t.n.Name || t.n.IsMaster() && n.IsMaster() && n.Leaving {
				s.Nodes[i].Stage, voted = state.Retired, voted || n.IsMaster() && n.Member()
			}
		}
	})
	if err != nil || !voted {
		return err
	}
	return t.shareState(ctx)
}

func (t task) deleteMachine(ctx context.Context) error {
	switch {
	case t.n.Server != nil && !t.state().Spec.IsExternal():
		t.leaveJump(t.n)
		if err := t.clouds[t.n.Provider].Delete(ctx, t.n.Server.ID); err != nil {
			return err
		}
	case t.n.Host != nil && t.facts(t.n.Name) != nil:
		if err := clean(ctx, t.here(), t.state().ID); err != nil {
			return err
		}
	case t.n.Host != nil && !t.seen.Gone[t.n.Name]:
		t.tell(events.Warning, t.n.Name+" does not answer, so hk's files and keys are still on it. No node accepts it as a peer any more: reinstall it")
	}
	return t.live.Update(func(s *state.State) {
		s.Nodes = slices.DeleteFunc(s.Nodes, func(n state.Node) bool { return n.Name == t.n.Name })
		for i := range s.Nodes {
			if s.Nodes[i].Replaces == t.n.Name {
				s.Nodes[i].Replaces = ""
			}
		}
	})
}

// clean takes what hk put there off one of the user's hosts.
func clean(ctx context.Context, machine node.Node, clusterID string) error {
	return machine.Do(ctx, node.Script{Text: scripts.Clean, Job: "clean", Vars: map[string]string{"cluster": clusterID}})
}
