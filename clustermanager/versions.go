package clustermanager

import (
	"cmp"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/release"
)

func askedVersions(c spec.Cluster) release.Versions {
	return release.Versions{
		Kubernetes: c.Kubernetes.Version,
		Containerd: c.Components.Containerd, Runc: c.Components.Runc, CNI: c.Components.CNI, Etcd: c.Components.Etcd,
	}
}

// newestVersions resolves a spec's versions as if for a new cluster.
func (m *Manager) newestVersions(c spec.Cluster, untested bool) (release.Versions, error) {
	return release.Resolve(askedVersions(c).Or(m.Defaults.Versions), untested)
}

// resolveVersions returns the versions to run, and the upgrade that leads to
// them. What was resolved once stays, until the spec no longer allows it or the
// user asks for an upgrade.
func (ch *Change) resolveVersions(c spec.Cluster, command state.Command) (release.Versions, *state.Upgrade, error) {
	s, asked := ch.state(), askedVersions(c)
	if s.Versions.Satisfy(asked) && (command != state.UpgradeTo || s.Upgrade != nil && s.Upgrade.Begun) {
		return s.Versions, s.Upgrade, nil
	}
	from := s.Versions
	if s.Upgrade != nil {
		if s.Upgrade.Begun {
			return from, nil, refusef("the upgrade to Kubernetes %s has begun: finish it first, with hk cluster apply %s", from.Kubernetes, c.Name)
		}
		from = s.Upgrade.From
	}

	// A new Kubernetes brings the table's components with it. Otherwise only what was named changes.
	kept := from
	if command == state.UpgradeTo || !from.Satisfy(release.Versions{Kubernetes: asked.Kubernetes}) {
		newest, err := ch.newestVersions(c, ch.options.UntestedVersion)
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
	if to == from || s.Phase == state.Initialising && s.Authority == "" {
		return to, nil, nil
	}
	if s.Phase == state.Initialising {
		return from, nil, refusef("versions cannot change before the cluster has worked once: let create finish as it was begun, or delete the cluster")
	}
	return to, &state.Upgrade{From: from}, release.CheckUpgrade(from, to)
}
