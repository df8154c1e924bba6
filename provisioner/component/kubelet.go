package component

import (
	"encoding/json"
	"maps"
	"slices"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/scripts"
)

// kubelet keeps the node's own settings in a drop-in, which kubeadm never rewrites.
func (n Node) kubelet() node.Component {
	settings := ownFields("kubelet.config.k8s.io/v1beta1", "KubeletConfiguration", n.KubeletSettings)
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

// Join returns the script that makes the node a member. Masters join like
// workers, and get their control plane afterwards from their own settings.
func (n Node) Join(ca pki.Pair) (node.Script, error) {
	pair, err := ca.Issue(pki.Subject{Name: "system:node:" + n.Name, Groups: []string{"system:nodes"}, Lifetime: pki.Year})
	if err != nil {
		return node.Script{}, err
	}
	config := joinConfiguration{typeMeta: kubeadmKind("JoinConfiguration"), NodeRegistration: n.registration()}
	config.Discovery.File.KubeConfigPath = "/run/hk/join/discovery.conf"
	discovery := clientcmd.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: "join",
		Clusters:  []clientcmd.NamedCluster{{Name: "hk", Cluster: clientcmd.Cluster{Server: "https://" + BalancerAddress, CertificateAuthorityData: ca.Cert}}},
		AuthInfos: []clientcmd.NamedAuthInfo{{Name: "node", AuthInfo: clientcmd.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}}},
		Contexts:  []clientcmd.NamedContext{{Name: "join", Context: clientcmd.Context{Cluster: "hk", AuthInfo: "node"}}},
	}
	return node.Script{Text: scripts.Join, Job: "join", Vars: map[string]string{
		"kubeadm":     n.Versions.Kube("kubeadm", n.Arch).Folder(),
		"config":      string(documents(config)),
		"discovery":   string(documents(discovery)),
		"certificate": string(slices.Concat(pair.Cert, pair.Key)),
	}}, nil
}

func (n Node) registration() nodeRegistration {
	return nodeRegistration{
		Name: n.Name, CRISocket: criSocket,
		// An empty list, unlike none, keeps kubeadm from adding its own.
		Taints: []struct{}{},
	}
}
