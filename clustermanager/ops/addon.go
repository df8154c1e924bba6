package ops

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

var addonCommand = state.Define("addon", state.Traits{Scope: state.OneAddon})

// InstallAddon plans an addon, laid over any of its name, by this hk's catalogue.
func InstallAddon(addon spec.Addon) engine.Request {
	if err := catalogue.Retired(addon.Name); err != nil && addon.Catalogued() {
		return engine.Request{Refusal: provisioner.Refuse(err)}
	}
	return changeAddons("install "+addon.Name, func(d *engine.Draft) error {
		d.RepinnedAddons = append([]string{addon.Name}, catalogue.All()[addon.Name].Requires...)
		_, has := d.Before.Addons().Find(addon.Name)
		if on := switchOf(d, addon.Name); on != nil && addon.Catalogued() {
			if d.Before.Replaced(addon.Name) && addon.Name != catalogue.PolicyEnforcer {
				return provisioner.Refusef("%s has an addon that does the job of %s: uninstall that first", d.Spec.Name, addon.Name)
			} else if *on == spec.Off {
				*on = spec.On
				has = !d.Before.Replaced(addon.Name)
			}
		}
		switch i := slices.Index(d.Spec.Addons.Names(), addon.Name); {
		case i >= 0:
			d.Spec.Addons[i] = d.Spec.Addons[i].With(addon)
		case !has || !reflect.DeepEqual(addon, spec.Addon{Name: addon.Name}):
			d.Spec.Addons = append(d.Spec.Addons, addon)
		}
		return nil
	})
}

// UninstallAddon plans the removal of an addon, and of what came only with it.
func UninstallAddon(addon string) engine.Request {
	return changeAddons("uninstall "+addon, func(d *engine.Draft) error {
		all := d.Before.Addons()
		if _, has := all.Find(addon); !has && !slices.ContainsFunc(d.Before.Releases, func(r state.Release) bool { return r.Name == addon }) {
			return provisioner.Refusef("%s has no addon called %q", d.Spec.Name, addon)
		}
		if i := slices.IndexFunc(all, func(a spec.Addon) bool { return slices.Contains(a.Requires, addon) }); i >= 0 {
			return provisioner.Refusef("%s requires %s: uninstall that first", all[i].Name, addon)
		} else if addon == d.Spec.Network.CNI {
			return provisioner.Refusef("%s is the pod network, which a cluster keeps", addon)
		}
		if on := switchOf(d, addon); on != nil && cmp.Or(*on, d.Before.Defaults.Addons[addon]) == spec.On {
			*on = spec.Off
		}
		d.Spec.Addons = slices.DeleteFunc(d.Spec.Addons, func(a spec.Addon) bool { return a.Name == addon })
		return nil
	})
}

// switchOf returns that of a default addon in the draft, and nil for any other.
func switchOf(d *engine.Draft, addon string) *spec.Switch {
	for _, known := range d.Spec.DefaultAddons() {
		if known.Name == addon {
			return known.Switch
		}
	}
	return nil
}

func changeAddons(words string, edit func(*engine.Draft) error) engine.Request {
	return engine.Request{Command: addonCommand, Words: words, Repeats: true, Edit: func(d *engine.Draft) error {
		if d.Seen.APIError != nil {
			return fmt.Errorf("addons need the API: %w", d.Seen.APIError)
		}
		return edit(d)
	}}
}
