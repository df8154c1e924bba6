package component

import (
	"encoding/json"

	"github.com/pelletier/go-toml/v2"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

const criSocket = "unix:///run/containerd/containerd.sock"

type containerdConfig struct {
	Version int      `toml:"version"`
	Imports []string `toml:"imports"`
	Plugins struct {
		Images struct {
			Pinned struct {
				Sandbox string `toml:"sandbox"`
			} `toml:"pinned_images"`
			Registry struct {
				ConfigPath string `toml:"config_path"`
			} `toml:"registry"`
		} `toml:"io.containerd.cri.v1.images"`
		Runtime struct {
			CNI struct {
				BinDirs []string `toml:"bin_dirs"`
			} `toml:"cni"`
			Containerd struct {
				Runtimes map[string]containerdRuntime `toml:"runtimes"`
			} `toml:"containerd"`
		} `toml:"io.containerd.cri.v1.runtime"`
	} `toml:"plugins"`
}

type containerdRuntime struct {
	Type    string `toml:"runtime_type"`
	Options struct {
		SystemdCgroup bool
	} `toml:"options"`
}

func (n Node) containerd() node.Component {
	config := containerdConfig{Version: 3, Imports: []string{"/etc/containerd/conf.d/*.toml"}}
	config.Plugins.Images.Pinned.Sandbox = n.Versions.PauseImage()
	config.Plugins.Images.Registry.ConfigPath = registryFolder
	config.Plugins.Runtime.CNI.BinDirs = []string{"/opt/cni/bin"}
	runc := containerdRuntime{Type: "io.containerd.runc.v2"}
	runc.Options.SystemdCgroup = true
	config.Plugins.Runtime.Containerd.Runtimes = map[string]containerdRuntime{"runc": runc}

	return node.Component{
		Name: ContainerdName,
		// Without apparmor's parser, no pod starts on a kernel that has it.
		Packages:  []string{"apparmor", "libseccomp2"},
		Downloads: n.Versions.Runtime(n.Arch),
		Files: append(n.proxyDropIn("containerd.service"),
			node.File{Path: "/etc/containerd/config.toml", Content: must(toml.Marshal(config))}, unitFile("containerd.service")),
		Units:    []string{"containerd.service"},
		Activate: scripts.ActivateRestart,
		Restarts: "containerd",
	}
}

// Images returns those that Kubernetes itself is sure to run on the node.
func (n Node) Images() []string {
	if n.IsMaster {
		return n.Versions.Images()
	}
	return n.Versions.NodeImages()
}

type cniPlugin struct {
	Type         string          `json:"type"`
	MTU          int             `json:"mtu,omitempty"`
	IPAM         *cniAddresses   `json:"ipam,omitempty"`
	Capabilities map[string]bool `json:"capabilities,omitempty"`
}

type cniAddresses struct {
	Type    string     `json:"type"`
	Subnet  string     `json:"subnet"`
	Routes  []cniRoute `json:"routes"`
	DataDir string     `json:"dataDir"`
}

type cniRoute struct {
	To string `json:"dst"`
}

// cni puts pods straight on the mesh. containerd notices the file by itself.
func (n Node) cni() node.Component {
	config := struct {
		Version string      `json:"cniVersion"`
		Name    string      `json:"name"`
		Plugins []cniPlugin `json:"plugins"`
	}{"1.0.0", "hk", []cniPlugin{
		// Leases are under /run, so that they end with the pods at a reboot.
		{Type: "ptp", MTU: n.MTU, IPAM: &cniAddresses{"host-local", n.Seat.Pods.String(), []cniRoute{{"0.0.0.0/0"}}, "/run/cni/hk"}},
		{Type: "portmap", Capabilities: map[string]bool{"portMappings": true}},
	}}
	return node.Component{
		Name:     CNIName,
		Packages: []string{"iptables"},
		Files:    []node.File{{Path: "/etc/cni/net.d/10-hk.conflist", Content: append(must(json.MarshalIndent(config, "", "  ")), '\n')}},
	}
}
