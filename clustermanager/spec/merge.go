package spec

import (
	"cmp"
	"maps"
	"slices"
)

// SettingsFor is what a node of the pool with these roles is told: the
// cluster's settings with the pool's on top. It shares no memory with c.
func (c Cluster) SettingsFor(pool string, roles []Role) Settings {
	p, _ := c.Pool(pool)
	all, own := c.Nodes.forRoles(roles), p.forRoles(roles)
	return Settings{
		Labels:           mergeMaps(all.Labels, own.Labels),
		Taints:           mergeLists(all.Taints, own.Taints, taintIdentity),
		Kubelet:          all.Kubelet.Merge(own.Kubelet),
		Packages:         mergeLists(all.Packages, own.Packages, func(name string) string { return name }),
		Sysctls:          mergeMaps(all.Sysctls, own.Sysctls),
		CloudInit:        cmp.Or(own.CloudInit, all.CloudInit),
		Files:            mergeLists(all.Files, own.Files, func(f File) string { return f.Path }),
		Hooks:            mergeLists(all.Hooks, own.Hooks, func(h Hook) string { return h.Name }),
		Runtimes:         mergeLists(all.Runtimes, own.Runtimes, func(r Runtime) string { return r.Name }),
		AutomaticUpdates: cmp.Or(own.AutomaticUpdates, all.AutomaticUpdates),
	}
}

func (s Settings) forRoles(roles []Role) Settings {
	excluded := func(only []Role) bool {
		return len(only) > 0 && !slices.ContainsFunc(only, func(r Role) bool { return slices.Contains(roles, r) })
	}
	s = clone(s)
	s.Files = slices.DeleteFunc(s.Files, func(f File) bool { return excluded(f.Roles) })
	s.Hooks = slices.DeleteFunc(s.Hooks, func(h Hook) bool { return excluded(h.Roles) })
	return s
}

func mergeMaps(under, over map[string]string) map[string]string {
	if len(under) == 0 {
		return over
	}
	merged := maps.Clone(under)
	maps.Copy(merged, over)
	return merged
}

// mergeLists lets a later item take the place of an earlier one with its
// identity, so that overriding a hook does not change the order of hooks.
func mergeLists[T any](under, over []T, identity func(T) string) []T {
	var merged []T
	places := map[string]int{}
	for _, item := range slices.Concat(under, over) {
		id := identity(item)
		if i, ok := places[id]; ok {
			merged[i] = item
			continue
		}
		places[id] = len(merged)
		merged = append(merged, item)
	}
	return merged
}
