package desired

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// kubelet returns the user's settings for a node's, laid over hk's own for a machine of that size.
func (w State) kubelet(n state.Node, size provisioner.Size) spec.Fields {
	user := w.Settings(n).Kubelet
	if !w.state.Defaults.Kubelet {
		return user
	}
	// Rounded up to a power of two, so that a kernel which keeps a little more restarts no kubelet.
	gib := 1 << bits.Len(uint(max(size.MemoryMiB-1, 0)>>10))
	systemCPU, systemMiB := 50, 128
	// etcd is no pod. A worker that only lends it a member is left out, so that a member's move restarts nothing.
	if n.IsMaster() && w.state.Spec.Count(spec.Etcd) == 0 || slices.Contains(n.Roles, spec.Etcd) {
		systemCPU, systemMiB = systemCPU+150, systemMiB+min(128+32*gib, 2048)
	}
	own := spec.Fields{"kubeReserved": reservation(min(50+10*size.CPUs, 400), min(128+32*gib, 2048)), "systemReserved": reservation(systemCPU, systemMiB)}
	// The kubelet refuses a mixture of these.
	if user["shutdownGracePeriod"] == nil && user["shutdownGracePeriodCriticalPods"] == nil && user["shutdownGracePeriodByPodPriority"] == nil {
		// unattended-upgrades keeps logind from granting more than 30 seconds.
		own["shutdownGracePeriod"], own["shutdownGracePeriodCriticalPods"] = []byte(`"30s"`), []byte(`"10s"`)
	}
	return own.Merge(user)
}

func reservation(milliCPU, mib int) []byte {
	return fmt.Appendf(nil, `{"cpu":"%dm","memory":"%dMi"}`, milliCPU, mib)
}
