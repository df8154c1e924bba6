package component

import (
	"encoding/json"
	"net/netip"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
)

type cniPlugin struct {
	Type         string          `json:"type"`
	MTU          int             `json:"mtu,omitempty"`
	IPAM         *cniAddresses   `json:"ipam,omitempty"`
	Capabilities map[string]bool `json:"capabilities,omitempty"`
}

type cniAddresses struct {
	Type   string `json:"type"`
	Subnet string `json:"subnet"`
	// Ranges are those after Subnet.
	Ranges  [][]cniRange `json:"ranges,omitempty"`
	Routes  []cniRoute   `json:"routes"`
	DataDir string       `json:"dataDir"`
}

type cniRange struct {
	Subnet netip.Prefix `json:"subnet"`
}

type cniRoute struct {
	To string `json:"dst"`
}

// cni puts pods straight on the mesh. containerd notices the file by itself.
func (n Node) cni() node.Component {
	if !n.onMesh() {
		return node.Component{Name: CNIName, Packages: n.packages().CNI}
	}
	// Leases are under /run, so that they end with the pods at a reboot.
	addresses := &cniAddresses{Type: "host-local", Subnet: n.Allocation.Pods.String(), Routes: []cniRoute{{"0.0.0.0/0"}}, DataDir: "/run/cni/hk"}
	if n.HasIPv6() {
		addresses.Ranges, addresses.Routes = [][]cniRange{{{n.Allocation.Pods6}}}, append(addresses.Routes, cniRoute{"::/0"})
	}
	config := struct {
		Version string      `json:"cniVersion"`
		Name    string      `json:"name"`
		Plugins []cniPlugin `json:"plugins"`
	}{"1.0.0", "hk", []cniPlugin{
		{Type: "ptp", MTU: n.MTU, IPAM: addresses},
		{Type: "portmap", Capabilities: map[string]bool{"portMappings": true}},
	}}
	return node.Component{
		Name:     CNIName,
		Packages: n.packages().CNI,
		Files:    []node.File{{Path: node.CNIConfig, Content: append(must(json.MarshalIndent(config, "", "  ")), '\n')}},
	}
}

// plugins returns the standard ones that the pod network needs.
func (n Node) plugins() []release.File {
	switch n.CNI {
	case "calico", "canal": // these write their own over hk's
		return nil
	case "flannel", "none":
		return []release.File{n.Versions.Plugins(n.Arch, "bridge", "ptp", "host-local", "portmap", "loopback")}
	}
	return []release.File{n.Versions.Plugins(n.Arch, "ptp", "host-local", "portmap", "loopback")}
}

// onMesh reports whether the pod network is hk's own.
func (c *Cluster) onMesh() bool { return c.CNI == "" || c.CNI == "mesh" }
