package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// Export returns the cluster's spec, as the masters have it if theirs is newer.
// A full one also has the values that hk chose where the spec left them open.
func Export(ctx context.Context, env *cluster.Env, name string, full bool) (spec.Cluster, error) {
	c, err := env.Open(ctx, name, cluster.OpenOptions{})
	if err != nil {
		return spec.Cluster{}, err
	}
	defer c.Close()
	err = c.ObserveMasters(ctx)
	s := c.State()
	exported := s.Spec.Clone()
	// The version is the one that runs, so that the file makes the same cluster again.
	exported.Kubernetes.Version = cmp.Or(exported.Kubernetes.Version, s.Versions.Kubernetes)
	if full {
		fillIn(&exported, s)
	}
	return exported, err
}

// fillIn sets what applying the file would not change.
func fillIn(c *spec.Cluster, s *state.State) {
	// An upgrade over several minors has yet to reach the spec's versions.
	if v := s.Versions; v.Satisfy(cluster.AskedVersions(*c)) {
		c.Kubernetes.Version = v.Kubernetes
		c.Components = spec.Components{Containerd: v.Containerd, Runc: v.Runc, CNI: v.CNI, Etcd: v.Etcd}
	}
	ranges := c.Ranges()
	c.Network.Mesh, c.Network.Pods, c.Network.Services = ranges.Mesh.String(), ranges.Pods.String(), ranges.Services.String()
	c.Network.CNI, c.Network.MTU = c.Network.PodNetwork(), s.MTU
	for i, a := range c.Addons {
		c.Addons[i].Chart.Version = cmp.Or(a.Chart.Version, s.Catalogue[a.Name].Chart.Version)
	}
	for _, pool := range c.Pools {
		var types, images, locations []string
		for _, n := range s.Where(func(n state.Node) bool { return n.Pool == pool.Name && n.Server != nil && !n.Leaving }) {
			types, images, locations = append(types, n.Server.Type), append(images, n.Server.Image), append(locations, n.Location)
		}
		pool.EditServers(func(s *provisioner.Servers) {
			if s.Image = cmp.Or(s.Image, shared(images)); len(s.Types) == 0 {
				s.Types = provisioner.JoinTypes(shared(types), nil)
			}
			if len(s.Locations) == 0 && !slices.Contains(locations, "") {
				s.Locations = slices.Compact(slices.Sorted(slices.Values(locations)))
			}
		})
	}
}

// shared returns the value that all have, else "": naming one would replace the servers with another.
func shared(values []string) string {
	if values = slices.Compact(values); len(values) == 1 {
		return values[0]
	}
	return ""
}
