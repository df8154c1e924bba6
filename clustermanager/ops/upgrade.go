package ops

import (
	"cmp"
	"fmt"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/release"
)

var upgradeCommand = state.Define("upgrade", state.Traits{Scope: state.WholeCluster, NewestVersions: true})

// Upgrade plans the move to a Kubernetes version, with the components that go
// with it. Without a version, it plans the next step, or the rest of an unfinished upgrade.
func Upgrade(version string) engine.Request {
	return engine.Request{Command: upgradeCommand, Words: version, Edit: func(d *engine.Draft) error {
		if version == "" && d.Before.Upgrade == nil {
			next, err := nextKubernetes(d.Env, d.Before.Versions)
			// A file that says 1.37 stays right after a step to the newest patch of 1.37.
			if asked := d.Spec.Kubernetes.Version; next != "" && (asked == "" || !(release.Versions{Kubernetes: next}).Satisfy(release.Versions{Kubernetes: asked})) {
				d.Spec.Kubernetes.Version = next
			}
			return provisioner.Refuse(err)
		}
		d.Spec.Kubernetes.Version = cmp.Or(version, d.Spec.Kubernetes.Version)
		return nil
	}}
}

// nextKubernetes returns the version that an upgrade without one goes to: the next on the
// way to what a new cluster would get. It is "" for a cluster that has that already.
func nextKubernetes(env *cluster.Env, now release.Versions) (string, error) {
	newest, err := env.NewestVersions(spec.Cluster{}, true)
	if err != nil || newest.AtLeast(now).Kubernetes == now.Kubernetes {
		return "", err
	}
	if newest.Minor() > now.Minor()+1 {
		newest, err = release.Resolve(release.Versions{Kubernetes: fmt.Sprint("1.", now.Minor()+1)}, true)
	}
	return newest.Kubernetes, err
}
