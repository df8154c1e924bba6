package component

import (
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// BalancerAddress is the cluster's controlPlaneEndpoint, on every node.
const BalancerAddress = "127.0.0.1:16443"

// balancer is HAProxy in front of all API servers.
func (n Node) balancer() node.Component {
	return node.Component{
		Name:     BalancerName,
		Packages: n.packages().Balancer,
		Files: []node.File{
			{Path: "/etc/hk/haproxy.cfg", Content: render("haproxy.cfg", n)},
			unitFile("hk-balancer.service"),
		},
		Units:    []string{"hk-balancer.service"},
		Activate: scripts.ActivateReload,
	}
}
