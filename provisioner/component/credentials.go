package component

import (
	"fmt"
	"slices"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/scripts"
)

// Join returns the script that makes the node a member. Masters join like
// workers, and get their control plane afterwards from their own settings.
func (n Node) Join(ca pki.Pair) (node.Script, error) {
	pair, err := n.kubeletCertificate(ca)
	config := joinConfiguration{typeMeta: kubeadmKind("JoinConfiguration"), NodeRegistration: n.registration()}
	config.Discovery.File.KubeConfigPath = "/run/hk/join/discovery.conf"
	vars := n.kubeadmVars()
	vars["kubeadm"], vars["config"] = n.Versions.Kube("kubeadm", n.Arch).Folder(), string(documents(config))
	vars["discovery"] = kubeconfig(BalancerAddress, ca, clientcmd.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key})
	vars["certificate"] = string(slices.Concat(pair.Cert, pair.Key))
	return node.Script{Text: scripts.Join, Job: "join", Vars: vars}, err
}

// Renew returns the script that gives the kubelet and the control plane new
// certificates. etcd reads its own at every handshake, and its CAs only at a start.
func (n Node) Renew(ca pki.Pair, restartEtcd bool) (node.Script, error) {
	script := node.Script{Text: scripts.Credentials, Job: "credentials", Vars: map[string]string{}}
	if restartEtcd && n.IsEtcd {
		script.Vars["restart_etcd"] = "yes"
	}
	if !n.IsMaster && !n.IsWorker {
		return script, nil
	}
	const current = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	pair, err := n.kubeletCertificate(ca)
	script.Vars["ca"], script.Vars["certificate"] = string(ca.Cert), string(slices.Concat(pair.Cert, pair.Key))
	// With no API server behind it, the balancer keeps a kubelet retrying for 90 s before it starts one.
	server := BalancerAddress
	if n.IsMaster && len(n.Masters) == 1 {
		server = fmt.Sprint(n.Allocation.Address, ":", APIPort)
	}
	script.Vars["kubeconfig"] = kubeconfig(server, ca, clientcmd.AuthInfo{ClientCertificate: current, ClientKey: current})
	return script, err
}

// Revive returns what stands in for Join on a master when there is no API server.
func (n Node) Revive(ca pki.Pair) (node.Script, error) {
	script, err := n.Renew(ca, false)
	script.Vars["kubeadm"], script.Vars["config"] = n.Versions.Kube("kubeadm", n.Arch).Folder(), string(n.kubeadmConfig())
	return script, err
}

func (n Node) kubeletCertificate(ca pki.Pair) (pki.Pair, error) {
	return ca.Issue(pki.Subject{Name: "system:node:" + n.Name, Groups: []string{"system:nodes"}, Lifetime: pki.Year})
}

func kubeconfig(server string, ca pki.Pair, user clientcmd.AuthInfo) string {
	return string(documents(clientcmd.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: "node",
		Clusters:  []clientcmd.NamedCluster{{Name: "hk", Cluster: clientcmd.Cluster{Server: "https://" + server, CertificateAuthorityData: ca.Cert}}},
		AuthInfos: []clientcmd.NamedAuthInfo{{Name: "node", AuthInfo: user}},
		Contexts:  []clientcmd.NamedContext{{Name: "node", Context: clientcmd.Context{Cluster: "hk", AuthInfo: "node"}}},
	}))
}
