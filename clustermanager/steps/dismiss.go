package steps

import (
	"context"
	"errors"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
)

// Dismiss takes their rights from the administrators who are no longer operators.
type Dismiss struct{}

// Plan describes the step, by the users who lose their rights.
func (a Dismiss) Plan(users []string) graph.Step {
	s := graph.Step{Name: "operators", Action: a}
	for _, user := range users {
		s.Changes = append(s.Changes, graph.Update.Of("take every right from the kubeconfigs of "+user)...)
	}
	return s
}

func (Dismiss) run(ctx context.Context, t task) error {
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error {
		admins, err := api.Admins(ctx)
		for _, user := range t.desired().Dismissed(admins) {
			err = errors.Join(err, api.Dismiss(ctx, user))
		}
		return err
	})
}
