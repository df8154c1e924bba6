package provisioner

// Size is what a machine has to work with.
type Size struct {
	CPUs      int `json:"cpus"`
	MemoryMiB int `json:"memoryMiB"`
	DiskGiB   int `json:"diskGiB,omitempty"`
	GPUs      int `json:"gpus,omitempty"`
}

// MasterSize is the least that kubeadm accepts for a control plane.
func MasterSize() Size { return Size{CPUs: 2, MemoryMiB: 1700} }

// Covers reports whether s is at least as large in every way.
func (s Size) Covers(least Size) bool {
	return s.CPUs >= least.CPUs && s.MemoryMiB >= least.MemoryMiB && s.DiskGiB >= least.DiskGiB && s.GPUs >= least.GPUs
}

// Type is a kind of server that a cloud has.
type Type struct {
	Name string
	// ID is what an order calls it, if not by its name.
	ID string
	Size
	// Arch is amd64 or arm64. It is empty where the image decides.
	Arch string
	// Stock has the locations that sell it. A retired type has none.
	Stock map[string]Stock
}

// Stock is a type in one location.
type Stock struct {
	// Monthly is without the public address, which costs Address more.
	Monthly, Address Price
	// SoldOut is what the cloud says in advance. An order may find that out where this is false.
	SoldOut bool
}
