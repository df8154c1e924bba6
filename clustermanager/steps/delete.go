package steps

import (
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// Delete deletes a departing node's server, or cleans the user's own host, and forgets the node.
type Delete struct{}

func (Delete) run(ctx context.Context, t task) error {
	switch {
	case t.n.Server != nil && !t.State().Spec.IsExternal():
		t.LeaveJump(t.n)
		if err := t.Clouds[t.n.Provider].Delete(ctx, t.n.Server.ID); err != nil {
			return err
		}
	case t.n.Host != nil && t.Facts(t.n.Name) != nil:
		if err := Clean(ctx, t.here(), t.State().ID); err != nil {
			return err
		}
	case t.n.Host != nil && !t.Seen.Gone[t.n.Name]:
		t.tell(events.Warning, t.n.Name+" does not answer, so hk's files and keys are still on it. No node accepts it as a peer any more: reinstall it")
	}
	return t.Live.Update(func(s *state.State) {
		s.Nodes = slices.DeleteFunc(s.Nodes, func(n state.Node) bool { return n.Name == t.n.Name })
		for i := range s.Nodes {
			if s.Nodes[i].Replaces == t.n.Name {
				s.Nodes[i].Replaces = ""
			}
		}
	})
}

// Clean takes what hk put there off one of the user's hosts.
func Clean(ctx context.Context, machine node.Node, clusterID string) error {
	return machine.Do(ctx, node.Script{Text: scripts.Clean, Job: "clean", Vars: map[string]string{"cluster": clusterID}})
}
