package component

import (
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// natRoute sends a hidden node's traffic to its network's gateway, which passes it to the bastion.
func (n Node) natRoute() node.Component {
	c := node.Component{
		Name: NATRouteName,
		Files: []node.File{
			{Path: "/etc/hk/way-out.sh", Content: []byte("#!/bin/bash\nset -euo pipefail\n" + scripts.NATGateway), Mode: 0o755},
			{Path: "/etc/systemd/system/hk-way-out.service", Content: render("hk-way-out.service", n.Private.Addr().Next())},
		},
		Units:    []string{"hk-way-out.service"},
		Activate: scripts.ActivateReload,
	}
	if !n.Facts.Is[node.DefaultRoute] {
		c.Faults = []string{"it has no default route"}
	}
	return c
}
