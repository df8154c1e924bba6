package component

import (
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
	Type    string       `toml:"runtime_type"`
	Options *runcOptions `toml:"options,omitempty"`
}

type runcOptions struct {
	SystemdCgroup bool
	BinaryName    string `toml:",omitempty"`
}

// Runtime is one of containerd's. Without a Type it has runc's shim, which runs Binary if there is one.
type Runtime struct{ Name, Type, Binary string }

func (n Node) containerd() node.Component {
	config := containerdConfig{Version: 3, Imports: []string{"/etc/containerd/conf.d/*.toml"}}
	config.Plugins.Images.Pinned.Sandbox = n.Versions.PauseImage()
	config.Plugins.Images.Registry.ConfigPath = registryFolder
	config.Plugins.Runtime.CNI.BinDirs = []string{"/opt/cni/bin"}
	runtimes := map[string]containerdRuntime{}
	for _, r := range append([]Runtime{{Name: "runc"}}, n.Runtimes...) {
		if runtimes[r.Name] = (containerdRuntime{Type: r.Type}); r.Type == "" {
			runtimes[r.Name] = containerdRuntime{"io.containerd.runc.v2", &runcOptions{SystemdCgroup: true, BinaryName: r.Binary}}
		}
	}
	config.Plugins.Runtime.Containerd.Runtimes = runtimes

	c := node.Component{
		Name: ContainerdName,
		// Without apparmor's parser, no pod starts on a kernel that has it.
		Packages:  n.packages().Containerd,
		Downloads: append(n.Versions.Runtime(n.Arch), n.plugins()...),
		Files: append(n.proxyDropIn("containerd.service"),
			node.File{Path: "/etc/containerd/config.toml", Content: must(toml.Marshal(config))}, unitFile("containerd.service")),
		Units:    []string{"containerd.service"},
		Activate: scripts.ActivateRestart,
		Restarts: "containerd",
	}
	if n.Facts.Is[node.CRIFailed] {
		c.Faults, c.Activate = []string{"containerd has started without its CRI plugin"}, scripts.RepairContainerd+c.Activate
		c.Restarts = "" // it serves nothing, and the kubelet cannot wait for the node's turn
	}
	return c
}

// Images returns those that Kubernetes itself is sure to run on the node. A new
// cluster's CoreDNS is likely on a worker. Later, a master shows that it can be had.
func (n Node) Images() []string {
	images := n.Versions.NodeImages()
	if n.IsMaster {
		images = append(images, n.Versions.ControlPlaneImages()...)
	}
	if n.Initialising && n.IsWorker || !n.Initialising && n.IsMaster {
		images = append(images, n.Versions.CoreDNSImage())
	}
	return images
}
