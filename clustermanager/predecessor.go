package clustermanager

import "slices"

// unadoptable says why hk cannot work on one of hetzner-kube's clusters, and is nil for any other name.
func (m *Manager) unadoptable(name string) error {
	if !slices.Contains(m.OldClusters, name) {
		return nil
	}
	return refusef("hetzner-kube made a cluster called %s, and hk cannot adopt its clusters, which run Kubernetes 1.19 or older on Docker. "+
		"Create one under another name, move the workloads over, and delete the old one with hetzner-kube or in the Hetzner Console", name)
}
