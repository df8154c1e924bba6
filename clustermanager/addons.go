package clustermanager

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// Addon is one that a cluster has, or could have.
type Addon struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Status is Helm's, such as deployed or failed. Else it is missing or, in the catalogue, available.
	Status   string `json:"status"`
	Revision int    `json:"revision"`
	Version  string `json:"version"`
	About    string `json:"about"`
}

// Addons lists a cluster's, if one is named, and then the rest of the catalogue.
func (m *Manager) Addons(ctx context.Context, name string) ([]Addon, error) {
	var addons []Addon
	if name != "" {
		c, _, err := m.enter(ctx, name)
		if err != nil {
			return nil, err
		}
		defer c.close()
		if c.observeAPI(ctx); c.seen.APIError != nil {
			return nil, c.seen.APIError
		}
		for _, a := range c.state().Addons() {
			seen := c.seen.Releases[plan.Record(a).Key()]
			addons = append(addons, Addon{a.Name, a.In(), cmp.Or(seen.Status, "missing"), seen.Revision, a.Chart.Version, cmp.Or(c.state().Catalogue[a.Name].About, a.Source())})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(catalogue.All())) {
		entry := catalogue.All()[name]
		if !entry.CNI && entry.Manifest == "" && !slices.ContainsFunc(addons, func(a Addon) bool { return a.Name == name }) {
			addons = append(addons, Addon{name, entry.Namespace, "available", 0, entry.Chart.Version, entry.About})
		}
	}
	return addons, nil
}

// InstallAddon plans an addon, laid over any of its name, by this hk's catalogue.
func (m *Manager) InstallAddon(ctx context.Context, name string, addon spec.Addon, options Options) (*Change, error) {
	if err := catalogue.Retired(addon.Name); err != nil && addon.Catalogued() {
		return nil, provisioner.Refuse(err)
	}
	return m.changeAddons(ctx, name, "install "+addon.Name, options, func(w *wish) error {
		w.anew = append([]string{addon.Name}, catalogue.All()[addon.Name].Requires...)
		_, has := w.now.Addons().Find(addon.Name)
		switch i := slices.Index(w.spec.Addons.Names(), addon.Name); {
		case i >= 0:
			w.spec.Addons[i] = w.spec.Addons[i].With(addon)
		case !has || !reflect.DeepEqual(addon, spec.Addon{Name: addon.Name}):
			w.spec.Addons = append(w.spec.Addons, addon)
		}
		return nil
	})
}

// UninstallAddon plans the removal of an addon, and of what came only with it.
func (m *Manager) UninstallAddon(ctx context.Context, name, addon string, options Options) (*Change, error) {
	return m.changeAddons(ctx, name, "uninstall "+addon, options, func(w *wish) error {
		all := w.now.Addons()
		if _, has := all.Find(addon); !has && !slices.ContainsFunc(w.now.Releases, func(r state.Release) bool { return r.Name == addon }) {
			return refusef("%s has no addon called %q", name, addon)
		}
		if i := slices.IndexFunc(all, func(a spec.Addon) bool { return slices.Contains(a.Requires, addon) }); i >= 0 {
			return refusef("%s requires %s: uninstall that first", all[i].Name, addon)
		} else if addon == w.spec.Network.CNI {
			return refusef("%s is the pod network, which a cluster keeps", addon)
		}
		w.spec.Addons = slices.DeleteFunc(w.spec.Addons, func(a spec.Addon) bool { return a.Name == addon })
		return nil
	})
}

func (m *Manager) changeAddons(ctx context.Context, name, words string, options Options, edit func(*wish) error) (*Change, error) {
	return m.change(ctx, name, request{command: state.Addon, words: words, repeats: true, edit: func(w *wish) error {
		if w.seen.APIError != nil {
			return fmt.Errorf("addons need the API: %w", w.seen.APIError)
		}
		return edit(w)
	}}, options)
}

// unrecordedReleases returns those that hk installed in a run which ended before the masters had its state.
func (ch *Change) unrecordedReleases() (found []state.Release) {
	for _, a := range ch.before.Addons() {
		record := plan.Record(a)
		if ch.seen.Releases[record.Key()].Digest != "" && !slices.ContainsFunc(ch.before.Releases, func(r state.Release) bool { return r.Key() == record.Key() }) {
			found = append(found, record)
		}
	}
	return found
}
