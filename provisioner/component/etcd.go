package component

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hk/hk/provisioner/etcd"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/scripts"
)

// etcdFolder is outside the folders that kubeadm reset empties.
const etcdFolder = "/etc/hk/etcd/"

func (n Node) etcd() node.Component {
	// Of two lines for one variable, systemd takes the later.
	flags := map[string]string{}
	for name, value := range n.ControlPlane.Etcd {
		flags["ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = value
	}
	return node.Component{
		Name:      EtcdName,
		Downloads: []release.File{n.Versions.EtcdFile(n.Arch)},
		Files:     []node.File{{Path: etcdFolder + "etcd.env", Content: append(render("etcd.env", n), environmentFile(flags)...)}, unitFile("etcd.service")},
		Units:     []string{"etcd.service"},
		Activate:  scripts.ActivateEtcd,
		Vars:      map[string]string{"flags": strings.Join(slices.Sorted(maps.Keys(n.ControlPlane.Etcd)), " ")},
		Restarts:  "etcd",
	}
}

// Bootstrap returns the etcd component for a member that has no data yet: one of
// the first members, or else a learner. Who the members are stays out of the
// lasting files, so that a change of membership restarts nobody.
func (n Node) Bootstrap(members []Member) node.Component {
	c, cluster := n.etcd(), "new"
	if !n.Initialising {
		cluster, c.Vars["learner"] = "existing", "yes"
	}
	c.Vars["bootstrap"] = fmt.Sprintf("ETCD_INITIAL_CLUSTER=%s\nETCD_INITIAL_CLUSTER_TOKEN=%s\nETCD_INITIAL_CLUSTER_STATE=%s\n",
		initialCluster(members), n.ID, cluster)
	return c
}

func initialCluster(members []Member) string {
	var list []string
	for _, member := range members {
		list = append(list, member.Name+"="+etcd.PeerURL(member.Address))
	}
	return strings.Join(list, ",")
}

// Restoration returns how the node's member starts anew, with all the others.
func (n Node) Restoration(token string, bump int64) etcd.Restoration {
	return etcd.Restoration{
		Programs: n.Versions.EtcdFile(n.Arch).Folder(), Name: n.Name, PeerURL: etcd.PeerURL(n.Allocation.Address),
		Members: initialCluster(n.Etcd), Token: token, Bump: bump,
	}
}
