package desired

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

// GPU is the resource that NVIDIA's device plugin adds to a Node.
const GPU corev1.ResourceName = "nvidia.com/gpu"

// KindOf is the same for nodes that offer pods the same room, and empty where that is not known.
func (w State) KindOf(n state.Node) string {
	if n.Billed().Type == "" {
		return ""
	}
	settings, _ := json.Marshal(w.Settings(n).Kubelet)
	return fmt.Sprintf("%s %s %.8s", n.Pool, n.Billed().Type, node.Sum(settings))
}

// FutureNode returns the Node that a machine will be, once it has joined. seen is the allocatable of others of its kind, and facts may be nil.
func (w State) FutureNode(n state.Node, facts *node.Facts, seen corev1.ResourceList) *corev1.Node {
	if n.Server == nil && n.Choice != nil {
		n.Server = &state.Server{Type: n.Choice.Type}
	}
	object := kube.Marked(n.Name, w.Marks(n))
	object.Labels[corev1.LabelHostname], object.Labels[corev1.LabelOSStable], object.Labels[corev1.LabelArchStable] = n.Name, "linux", n.Arch
	if label := w.state.Spec.Traits(n.Provider).VolumeLabel; label != "" {
		object.Labels[label] = n.Location
	}
	size := n.Size
	if facts != nil {
		size.CPUs, size.MemoryMiB = facts.CPUs, facts.MemoryMiB
	} else if n.Stage != state.Warm {
		size.MemoryMiB -= size.MemoryMiB / 20 // the kernel keeps about so much of what a price list says
	}
	if object.Status.Allocatable = maps.Clone(seen); seen == nil {
		object.Status.Allocatable = w.allocatable(n, size)
	}
	if has := object.Status.Allocatable[GPU]; has.IsZero() && size.GPUs > 0 {
		object.Status.Allocatable[GPU] = *resource.NewQuantity(int64(size.GPUs), resource.DecimalSI)
	}
	return object
}

// allocatable works out what the kubelet will leave of a machine.
func (w State) allocatable(n state.Node, size provisioner.Size) corev1.ResourceList {
	var settings struct {
		MaxPods                      int64
		KubeReserved, SystemReserved corev1.ResourceList
		EvictionHard                 map[string]string
	}
	text, _ := json.Marshal(w.kubelet(n, size))
	_ = json.Unmarshal(text, &settings) // the kubelet would not start either
	memory := int64(size.MemoryMiB) << 20
	// The system and the kubelet's threshold take about a fifth of a disk. One of unknown size rules out no pod.
	disk := int64(cmp.Or(size.DiskGiB, 1<<20)) << 30 / 5 * 4
	room := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(int64(size.CPUs), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(memory-threshold(cmp.Or(settings.EvictionHard["memory.available"], "100Mi"), memory), resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(disk, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(cmp.Or(settings.MaxPods, kube.DefaultMaxPods), resource.DecimalSI),
	}
	for name, left := range room {
		left.Sub(settings.KubeReserved[name])
		left.Sub(settings.SystemReserved[name])
		room[name] = left
	}
	return room
}

// threshold reads an eviction threshold, which is a quantity or a percentage.
func threshold(text string, of int64) int64 {
	if number, isShare := strings.CutSuffix(text, "%"); isShare {
		percent, _ := strconv.ParseFloat(number, 64)
		return int64(float64(of) * percent / 100)
	}
	quantity, _ := resource.ParseQuantity(text)
	return quantity.Value()
}
