package steps

import (
	"context"
)

// Images pulls Kubernetes' own images.
type Images struct{}

func (Images) run(ctx context.Context, t task) error {
	return t.here().PullImages(ctx, t.view().Images(), []string{t.State().Versions.CoreDNSImage()}, t.State().Spec.Mirrors.Images, t.n.Arch)
}
