package component

import (
	"encoding/json"
	"maps"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/scripts"
)

// kubelet keeps the node's own settings in a drop-in, which kubeadm never rewrites.
func (n Node) kubelet() node.Component {
	settings := ownFields("kubelet.config.k8s.io/v1beta1", "KubeletConfiguration", n.KubeletSettings)
	// kubeadm would give every node what suits the first master.
	if _, own := settings["resolvConf"]; !own {
		path := "/etc/resolv.conf"
		if n.Facts.Is[node.Resolved] {
			path = "/run/systemd/resolve/resolv.conf"
		}
		settings["resolvConf"] = must(json.Marshal(path))
	}
	settings["tlsCertFile"], settings["tlsPrivateKeyFile"] = must(json.Marshal(KubeletServing)), must(json.Marshal(KubeletServing))
	if n.ProviderID != "" {
		settings["providerID"] = must(json.Marshal(n.ProviderID))
	}
	c := node.Component{
		Name:      KubeletName,
		Downloads: []release.File{n.Versions.Kube("kubelet", n.Arch)},
		Files: append(n.proxyDropIn("kubelet.service"),
			node.File{Path: "/etc/hk/kubelet/50-hk.conf", Content: documents(settings)},
			node.File{Path: "/etc/systemd/system/kubelet.service", Content: render("kubelet.service", n)}),
		Units:    []string{"kubelet.service"},
		Idle:     !n.Facts.Is[node.Joined],
		Activate: scripts.ActivateKubelet,
	}
	// A master's kubeadm belongs to its control plane, which is upgraded before any kubelet.
	if !n.IsMaster {
		c.Downloads = append(c.Downloads, n.Versions.Kube("kubeadm", n.Arch))
	}
	if !c.Idle {
		c.Restarts = "the kubelet"
	}
	return c
}

// ownFields returns the user's fields of a component's configuration as a whole document.
func ownFields(apiVersion, kind string, fields map[string]json.RawMessage) map[string]json.RawMessage {
	document := map[string]json.RawMessage{}
	maps.Copy(document, fields)
	document["apiVersion"], document["kind"] = must(json.Marshal(apiVersion)), must(json.Marshal(kind))
	return document
}

func (n Node) registration() nodeRegistration {
	return nodeRegistration{
		Name: n.Name, CRISocket: criSocket,
		// An empty list, unlike none, keeps kubeadm from adding its own.
		Taints: []struct{}{},
	}
}
