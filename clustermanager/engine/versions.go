package engine

import (
	"cmp"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/release"
)

// resolveVersions returns the versions to run, and the upgrade that leads to
// them. What was resolved once stays, until the spec no longer allows it or the
// user asks for an upgrade.
func (ch *Change) resolveVersions(c spec.Cluster) (release.Versions, *state.Upgrade, error) {
	s, asked := ch.State(), cluster.AskedVersions(c)
	if s.Versions.Satisfy(asked) && (!ch.traits.NewestVersions || s.Upgrade != nil && s.Upgrade.Begun) {
		return s.Versions, s.Upgrade, nil
	}
	// An upgrade over several minors is short of the spec until its last one.
	if s.Upgrade != nil && asked == cluster.AskedVersions(s.Spec) && (!ch.traits.NewestVersions || s.Upgrade.Begun) {
		return s.Versions, s.Upgrade, nil
	}
	from := s.Versions
	if s.Upgrade != nil {
		if s.Upgrade.Begun {
			finish := resumption(s)
			if !from.Satisfy(cluster.AskedVersions(s.Spec)) { // apply would go on to later minors
				finish = "hk cluster upgrade " + c.Name + " --kubernetes-version " + from.Kubernetes
			}
			return from, nil, provisioner.Refusef("the upgrade to Kubernetes %s has begun: finish it first, with %s", from.Kubernetes, finish)
		}
		from = s.Upgrade.From
	}

	// A new Kubernetes brings the table's components with it. Otherwise only what was named changes.
	kept := from
	if ch.traits.NewestVersions || !from.Satisfy(release.Versions{Kubernetes: asked.Kubernetes}) {
		newest, err := ch.NewestVersions(c, ch.options.UntestedVersion)
		if err != nil {
			return from, nil, err
		}
		kept = newest.AtLeast(from)
		asked.Kubernetes = cmp.Or(asked.Kubernetes, from.Kubernetes)
	}
	if kept.Satisfy(release.Versions{Kubernetes: asked.Kubernetes}) {
		asked.Kubernetes = kept.Kubernetes
	}
	to, err := release.Resolve(asked.Or(kept), true)
	switch {
	case err != nil:
		return from, nil, err
	case to.Kubernetes == from.Kubernetes:
		to.CoreDNS, to.Pause = from.CoreDNS, from.Pause
	}
	switch {
	case to == from:
		return to, nil, nil
	case s.Phase == state.Initialising && s.Authority == "":
		return to, nil, to.Check()
	case s.Phase == state.Initialising:
		return from, nil, provisioner.Refusef("versions cannot change before the cluster has worked once: let create finish as it was begun, or delete the cluster")
	}
	// Such a node takes no turn, so its kubelet could get ahead of an API server, or change without a drain.
	if halfway := s.Where(func(n state.Node) bool { return n.Leaving || n.Member() && n.InMotion() }); len(halfway) > 0 {
		return from, nil, provisioner.Refusef("%s is being added or removed, so versions cannot change yet: finish that first, with hk cluster apply %s", halfway[0].Name, c.Name)
	}
	path, err := release.Path(from, to)
	if err != nil {
		return from, nil, err
	}
	return path[0], &state.Upgrade{From: from}, nil
}

// laterUpgrades returns those that follow the one under way in this run, a minor of Kubernetes each.
func (ch *Change) laterUpgrades() []release.Versions {
	s := ch.State()
	asked := cluster.AskedVersions(s.Spec)
	if s.Upgrade == nil || s.Restore != nil || s.Versions.Satisfy(asked) || !ch.whole() || ch.options.Phase != "" {
		return nil
	}
	// Both errors were refusals when the upgrade was asked for.
	to, _ := release.Resolve(asked.Or(s.Versions), true)
	path, _ := release.Path(s.Versions, to)
	return path
}

// finalVersions returns those that the cluster has when the run is done.
func (ch *Change) finalVersions() release.Versions {
	if later := ch.laterUpgrades(); len(later) > 0 {
		return later[len(later)-1]
	}
	return ch.State().Versions
}
