package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
)

// helmReady is reached when a master can run Helm.
func (p *planner) helmReady() step {
	return p.all(append(points(where(p.tracks, (*track).IsMaster), func(t *track) step { return t.downloaded }), p.established)...)
}

func (p *planner) seesReleases() bool {
	return p.State.Helm != "" && p.Values.Unread == nil && (p.Seen.Releases != nil || p.initialising())
}

// installPodNetwork comes before any node is Ready, where that is an addon.
func (p *planner) installPodNetwork(after step) step {
	if !p.seesReleases() {
		return after
	}
	return p.all(after, p.install(p.State.Addons().Needed(p.State.Spec.Network.CNI), p.all(after, p.helmReady())))
}

// enforcePolicy comes before any pod needs the network, which nodes hold shut until the enforcer runs.
func (p *planner) enforcePolicy() step {
	// A backup may be from before the enforcer.
	if !p.seesReleases() && (!p.restoring() || !p.State.FailsClosed()) {
		return nil
	} else if !p.State.FailsClosed() {
		return p.stopEnforcing()
	}
	enforcer := p.State.Addons().Needed(catalogue.PolicyEnforcer)
	installed := p.install(enforcer, p.all(p.helmReady(), p.etcd))
	for _, t := range where(p.tracks, func(t *track) bool { return t.HasKubelet() && t.view.GuardsLate() }) {
		p.apply(t, component.PolicyGuardName, AddonsPhase, installed, t.packaged)
	}
	return installed
}

// stopEnforcing waits for no pod, since an enforcer that cannot start may be what keeps them all from working.
func (p *planner) stopEnforcing() step {
	var uninstalled step
	for _, r := range desired.Unwanted(p.State) {
		if r.Name == catalogue.PolicyEnforcer {
			uninstalled = p.add(nil, steps.Uninstall{Release: r.Key()}.Plan(p.Seen.Releases).In(AddonsPhase), p.helmReady(), p.etcd)
		}
	}
	return p.all(append(points(where(p.tracks, (*track).HasKubelet), func(t *track) step {
		return p.apply(t, component.PolicyGuardName, AddonsPhase, uninstalled)
	}), uninstalled)...)
}

func (p *planner) installCharts() {
	if p.Values.Unread != nil {
		p.warnf("the addons were not checked: %v", p.Values.Unread)
	}
	if !p.seesReleases() {
		return
	}
	ready := p.all(p.helmReady(), p.settled)
	// These go first, since a successor may want the same objects.
	for _, r := range desired.Unwanted(p.State) {
		if r.Name != catalogue.PolicyEnforcer || p.State.FailsClosed() {
			ready = p.add(nil, steps.Uninstall{Release: r.Key()}.Plan(p.Seen.Releases).In(AddonsPhase), ready)
		}
	}
	all := p.State.Addons()
	earlier := all.Needed(p.State.Spec.Network.CNI).Names()
	if p.State.FailsClosed() {
		earlier = append(earlier, all.Needed(catalogue.PolicyEnforcer).Names()...)
	}
	p.install(slices.DeleteFunc(all, func(a spec.Addon) bool { return slices.Contains(earlier, a.Name) }), ready)
}

// install adds a step for each addon that needs one, after those that it requires.
func (p *planner) install(addons spec.Addons, ready step) step {
	installed := map[string]step{}
	var all []step
	for _, a := range addons.Needed(append([]string{catalogue.LocalStorage}, addons.Names()...)...) {
		needs := []step{ready}
		for _, name := range a.Requires {
			needs = append(needs, installed[name])
		}
		// Of two default StorageClasses the newer one counts, and that should be the user's.
		if a.Name != catalogue.ResourceMetrics {
			needs = append(needs, installed[catalogue.LocalStorage])
		}
		s := steps.Install{Addon: a.Name}.Plan(p.State, p.wants, p.Seen.Releases).In(AddonsPhase)
		if len(s.Changes) == 0 {
			installed[a.Name] = p.all(needs...)
			continue
		}
		installed[a.Name] = p.add(nil, s, needs...)
		all = append(all, installed[a.Name])
	}
	return p.all(all...)
}

// checkAddons refuses one that the cluster cannot have, or whose release someone made with Helm itself.
func (p *planner) checkAddons() error {
	for _, a := range p.State.Addons() {
		if cloud := catalogue.CloudOf(a.Name, p.State.Catalogue[a.Name]); cloud != "" && !slices.Contains(p.State.Providers, cloud) {
			return fmt.Errorf("the addon %s, and those that require it, need a pool of %s servers", a.Name, cloud)
		}
		key := desired.Record(a).Key()
		seen, exists := p.Seen.Releases[key]
		for _, provider := range p.State.Providers {
			if why := p.State.Spec.Traits(provider).UnfitCharts[a.ChartName()]; why != "" && !exists && !slices.ContainsFunc(p.State.Releases, func(r state.Release) bool { return r.Key() == key }) {
				return fmt.Errorf("the chart %s cannot work in an hk cluster: %s", a.ChartName(), why)
			}
		}
		if exists && seen.Digest == "" && !slices.ContainsFunc(p.State.Releases, func(r state.Release) bool { return r.Key() == key }) {
			return fmt.Errorf("the Helm release %s exists, and is not hk's: give the addon another name or namespace, or uninstall that release first", key)
		}
	}
	return nil
}

// ofAddon returns the test of whether a step is part of "install NAME" or "uninstall NAME".
func ofAddon(s *state.State) func(*graph.Step) bool {
	_, name, _ := strings.Cut(s.Operation.Request, " ")
	needed := s.Addons().Needed(name).Names()
	// What came only with it goes with it.
	var installed spec.Addons
	for _, r := range s.Releases {
		installed = append(installed, spec.Addon{Name: r.Name, Requires: r.Requires})
	}
	going := installed.Needed(name).Names()
	// A default addon makes way for another, and comes back when that goes.
	for _, d := range s.Spec.DefaultAddons() {
		if s.SwitchOf(d) == spec.On && d.Name != catalogue.PolicyEnforcer {
			needed, going = append(needed, d.Name), append(going, d.Name)
		}
	}
	return func(step *graph.Step) bool {
		switch action := step.Action.(type) {
		case steps.Install:
			return slices.Contains(needed, action.Addon)
		case steps.Uninstall:
			return slices.Contains(going, path.Base(action.Release))
		case steps.Download, steps.Packages:
			return len(needed) > 0
		}
		if steps.ComponentOf(step) == component.PolicyGuardName {
			return name == catalogue.PolicyEnforcer
		}
		return name == catalogue.Dex && (step.Does(steps.Prepare{}, steps.Addons{}) || steps.ComponentOf(step) == component.FirewallName || steps.ComponentOf(step) == component.ControlPlaneName)
	}
}
