package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
)

// Prepare makes or repairs what a cloud's servers share, such as its firewall.
type Prepare struct{ Provider string }

// Plan describes the step.
func (a Prepare) Plan(drift []string) graph.Step {
	return graph.Step{Name: "prepare " + a.Provider, Action: a, Changes: graph.Update.Of(drift...)}
}

func (a Prepare) run(ctx context.Context, t task) error {
	// The firewall may be about to close SSH, which these must not feel yet.
	var needSSH []string
	for _, n := range t.State().Where(t.State().NeedsTemporarySSH) {
		if n.Provider == a.Provider && n.Server != nil && !t.Seen.Gone[n.Name] && !t.Seen.Open[n.Name] && (n.Stage != state.Ready || t.Facts(n.Name) != nil) {
			needSSH = append(needSSH, n.Server.ID)
		}
	}
	cloud := t.Clouds[a.Provider]
	if err := cloud.AllowSSH(ctx, needSSH, true); err != nil {
		return err
	}
	if err := cloud.Prepare(ctx, t.Orders(a.Provider)); err != nil || t.State().Phase != state.Established || t.Seen.Clouds[a.Provider].Established {
		return err
	}
	return cloud.MarkEstablished(ctx) // it is new to the cluster, and may outlast the others
}
