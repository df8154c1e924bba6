package steps

import (
	"context"
	"errors"

	"github.com/hk/hk/clustermanager/kube"
)

// Dismiss takes their rights from the administrators who are no longer operators.
type Dismiss struct{}

func (Dismiss) run(ctx context.Context, t task) error {
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error {
		admins, err := api.Admins(ctx)
		for _, user := range t.desired().Dismissed(admins) {
			err = errors.Join(err, api.Dismiss(ctx, user))
		}
		return err
	})
}
