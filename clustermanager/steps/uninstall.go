package steps

import (
	"context"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
)

const uninstallTimeout = 10 * time.Minute

// Uninstall removes a Helm release, which is named by its key.
type Uninstall struct{ Release string }

// Plan describes the step, by the releases that Helm has.
func (a Uninstall) Plan(releases map[string]kube.Release) graph.Step {
	namespace, name, _ := strings.Cut(a.Release, "/")
	s := graph.Step{Name: "remove addon " + name, Action: a, Changes: graph.Update.Of("forget the addon " + name)}
	if seen, installed := releases[a.Release]; installed {
		s.Changes = graph.Destroy.Of("the addon " + name + " in the namespace " + namespace)
		for _, claim := range seen.Claims {
			s.Changes = append(s.Changes, graph.Destroy.Of("the data of the volume "+claim)...)
		}
	}
	return s
}

func (a Uninstall) run(ctx context.Context, t task) error {
	master, err := t.workingMaster(ctx)
	if err != nil {
		return err
	}
	namespace, name, _ := strings.Cut(a.Release, "/")
	if err := t.on(master).Do(ctx, t.desired().Node(master, nil).Uninstall(component.Release{Name: name, Namespace: namespace, Timeout: uninstallTimeout})); err != nil {
		return err
	}
	return t.Live.Update(func(s *state.State) { s.Releases = withoutRelease(s.Releases, a.Release) })
}
