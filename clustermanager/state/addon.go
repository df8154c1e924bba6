package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner/release"
)

// Release is an addon that hk has begun to install, and has not removed. Only
// these are ever uninstalled: the cluster's own records are its tenants' to write.
type Release struct {
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Requires  []string `json:"requires,omitempty"`
}

// Key tells releases apart.
func (r Release) Key() string { return r.Namespace + "/" + r.Name }

// PinAddons copies from the catalogue what the spec needs and the state lacks, and the entries that are named anew.
func (s *State) PinAddons(anew ...string) {
	pinned := map[string]catalogue.Entry{}
	var pin func(names []string)
	pin = func(names []string) {
		for _, name := range names {
			entry, known := s.Catalogue[name]
			failsOpen := name == catalogue.PolicyEnforcer && !entry.FailsClosed && s.Spec.Network.Policy == spec.On
			if !known || failsOpen || slices.Contains(anew, name) {
				entry, known = catalogue.All()[name]
			}
			if listed, _ := s.Spec.Addons.Find(name); known && listed.Catalogued() {
				pinned[name] = entry
				s.AddonPackages = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.AddonPackages, entry.Packages))))
				pin(entry.Requires)
			}
		}
	}
	pin(slices.Concat(s.Spec.Addons.Names(), s.defaultAddons(), []string{s.Spec.Network.CNI}))
	if s.Catalogue = pinned; len(s.Addons()) > 0 {
		s.Helm = cmp.Or(s.Helm, release.HelmVersion)
	}
}

// Addons returns all that should run: the spec's, the default ones, its pod network, and what
// those require. What comes from the catalogue is filled in, but for its values.
func (s *State) Addons() spec.Addons {
	all := slices.Clone(s.Spec.Addons)
	for _, name := range slices.Sorted(maps.Keys(s.Catalogue)) {
		if _, listed := all.Find(name); !listed {
			all = append(all, spec.Addon{Name: name})
		}
	}
	for i := range all {
		a := &all[i]
		if entry, pinned := s.Catalogue[a.Name]; pinned {
			a.Namespace, a.Timeout, a.Requires = entry.Namespace, cmp.Or(a.Timeout, entry.Timeout), slices.Concat(entry.Requires, a.Requires)
			a.Chart = spec.Chart{Repository: entry.Chart.Repository, Name: entry.Chart.Name, Version: cmp.Or(a.Chart.Version, entry.Chart.Version)}
		}
	}
	return all.Needed(all.Names()...)
}

// IgnoresPolicies reports whether nothing that hk knows of enforces NetworkPolicy.
func (s *State) IgnoresPolicies() bool {
	enforcer := slices.ContainsFunc(s.Addons(), func(a spec.Addon) bool { return catalogue.All()[a.Name].EnforcesPolicy })
	return !enforcer && s.Spec.Network.CNI != spec.NoCNI
}
