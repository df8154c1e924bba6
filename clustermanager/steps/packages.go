package steps

import (
	"context"

	"github.com/hk/hk/provisioner/component"
)

// Packages installs and removes the distribution's packages.
type Packages struct{}

func (Packages) run(ctx context.Context, t task) error {
	// A hook may have installed a package that one of hk's would replace.
	if len(t.view().Hooks) > 0 {
		if _, err := t.Refresh(ctx, t.n); err != nil {
			return err
		}
	}
	view := t.view()
	install, remove := view.Facts.ComparePackages(component.AllPackages(view.Components()))
	return t.here().Packages(ctx, view.Facts.Family(), install, remove, len(view.Packages) > 0 || view.AutomaticUpdates != nil)
}
