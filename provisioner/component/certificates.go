package component

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/pki"
)

// KubeletServing holds a certificate with its key, so that the kubelet never reads half of a new pair.
const KubeletServing = "/etc/hk/tls/kubelet.pem"

// etcdSubjects returns the node's etcd certificates, by the stem of their files.
func (n Node) etcdSubjects() map[string]pki.Subject {
	subjects := map[string]pki.Subject{}
	if n.IsEtcd {
		loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
		subjects["member"] = pki.Subject{Name: n.Name, Addresses: []netip.Addr{n.Allocation.Address, loopback}, Lifetime: pki.Year}
	}
	if n.IsMaster {
		subjects["apiserver"] = pki.Subject{Name: "kube-apiserver-etcd-client", Lifetime: pki.Year}
	}
	return subjects
}

// LacksCertificates reports whether the node needs Certificates.
func (n Node) LacksCertificates() bool {
	for stem := range n.etcdSubjects() {
		for _, name := range []string{"ca.crt", stem + ".crt", stem + ".key"} {
			if !n.Facts.Certificates[etcdFolder+name] {
				return true
			}
		}
	}
	return (n.IsMaster || n.IsWorker) && !n.Facts.Certificates[KubeletServing]
}

// Certificates issues those that take effect without a restart: what the
// node's member and API server talk to etcd with, and what its kubelet serves.
func (n Node) Certificates(authority *pki.Authority) ([]node.File, error) {
	var files []node.File
	subjects := n.etcdSubjects()
	for _, stem := range slices.Sorted(maps.Keys(subjects)) {
		pair, err := authority.Etcd.Issue(subjects[stem])
		if err != nil {
			return nil, err
		}
		files = append(files,
			node.File{Path: etcdFolder + stem + ".key", Content: pair.Key},
			node.File{Path: etcdFolder + stem + ".crt", Content: pair.Cert})
	}
	if len(files) > 0 {
		files = append(files, node.File{Path: etcdFolder + "ca.crt", Content: authority.Etcd.Cert})
	}
	if !n.IsMaster && !n.IsWorker {
		return files, nil
	}
	// It has no DNS name, since a host called kubernetes could then pass for the API.
	pair, err := authority.Kubernetes.Issue(pki.Subject{Name: n.Name, Addresses: n.Allocation.Addresses(), ServerOnly: true, Lifetime: pki.Year})
	return append(files, node.File{Path: KubeletServing, Content: slices.Concat(pair.Cert, authority.Bridge(), pair.Key)}), err
}
