package provisioner

// Size is what a machine has to work with.
type Size struct{ CPUs, MemoryMiB int }

// MasterSize is the least that kubeadm accepts for a control plane.
func MasterSize() Size { return Size{CPUs: 2, MemoryMiB: 1700} }

// Covers reports whether s is at least as large in every way.
func (s Size) Covers(least Size) bool { return s.CPUs >= least.CPUs && s.MemoryMiB >= least.MemoryMiB }

// CheckSize refuses a type of server that is too small for the order.
func (o Order) CheckSize(serverType string, has Size) error {
	if has.Covers(o.Least) {
		return nil
	}
	return Refusef("%s is too small: it has %d CPU and %d MiB of memory, and a master needs %d and %d",
		serverType, has.CPUs, has.MemoryMiB, o.Least.CPUs, o.Least.MemoryMiB)
}
