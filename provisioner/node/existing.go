package node

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// CNIConfig is the file of hk's own pod network. containerd takes the first of its folder.
const CNIConfig = "/etc/cni/net.d/10-hk.conflist"

// Existing is what the owner has on a machine. Once hk has set it up, only CNIConfigs and NoForwarding are looked for.
type Existing struct {
	// CNIConfigs are pod networks' files, and MeshFiles those of a wg0.
	CNIConfigs, MeshFiles []string
	// RuntimeData has the folders of containerd and the kubelet that are not empty.
	RuntimeData []string
	// DropIns replace the command of containerd's or the kubelet's unit.
	DropIns []string
	// NoForwarding has the sysctl files that outrank hk's, and turn forwarding off.
	NoForwarding []string
	// Filter names a packet filter that stops all that it does not allow.
	Filter string
}

func (e *Existing) read(kind, value string) {
	var list *[]string
	switch kind {
	case "filter":
		e.Filter = value
	case "cni-config":
		list = &e.CNIConfigs
	case "mesh-file":
		list = &e.MeshFiles
	case "runtime-data":
		list = &e.RuntimeData
	case "drop-in":
		list = &e.DropIns
	case "no-forwarding":
		list = &e.NoForwarding
	}
	if list != nil && !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
}

// problems returns what would break the node, or be lost with it.
func (e Existing) problems(needs Needs) (problems []string) {
	each := func(paths []string, format string) {
		if len(paths) > 0 {
			problems = append(problems, fmt.Sprintf(format, strings.Join(paths, " and ")))
		}
	}
	if !needs.Ordered {
		each(e.MeshFiles, "it has %s, and hk needs the name wg0 for its mesh: give yours another name")
	}
	if !needs.Ordered && (needs.Kubelet || needs.Containerd) {
		each(e.RuntimeData, "it has data in %s, which hk would take over, and delete with the node: move it away or remove it")
		each(e.DropIns, "%s would replace the command of hk's unit: remove that, or the package that it came with, such as kubeadm")
	}
	if needs.Kubelet && needs.MeshCNI {
		each(e.PreferredCNIConfigs(), "containerd would use %s in place of hk's pod network: remove what another pod network has left there")
	}
	return problems
}

// PreferredCNIConfigs returns those that containerd takes before CNIConfig.
func (e Existing) PreferredCNIConfigs() []string {
	return slices.DeleteFunc(slices.Clone(e.CNIConfigs), func(file string) bool { return path.Base(file) >= path.Base(CNIConfig) })
}

// Warnings returns what may stop the node's traffic, and may as well be harmless.
func (e Existing) Warnings(needs Needs) (warnings []string) {
	if e.Filter != "" {
		warnings = append(warnings, fmt.Sprintf("it has a packet filter of its own (%s), which must let in UDP port 51820 and all that comes from wg0 or from pods, and let their packets be forwarded", e.Filter))
	}
	for _, file := range e.NoForwarding {
		warnings = append(warnings, file+" turns forwarding off, and outranks hk's setting: remove that line, or the next reboot or sysctl --system cuts the node's pods off")
	}
	if needs.Kubelet && !needs.MeshCNI && len(e.CNIConfigs) > 0 {
		warnings = append(warnings, fmt.Sprintf("it has %s, and containerd uses the first file of that folder: remove any that is not your pod network's", strings.Join(e.CNIConfigs, " and ")))
	}
	return warnings
}
