package component

import (
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// policyGuard covers the times in which the NetworkPolicy enforcer has no rules on a node, or stale ones.
func (n Node) policyGuard() node.Component {
	c := node.Component{Name: PolicyGuardName, Activate: scripts.ActivatePolicyGuard}
	if !n.FailsClosed {
		return c
	}
	c.Files = []node.File{
		{Path: "/etc/hk/policy-guard.sh", Content: []byte("#!/bin/bash\nset -euo pipefail\n" + scripts.PolicyGuard), Mode: 0o755},
		{Path: "/etc/hk/policy-guard.nft", Content: render("policy-guard.nft", n)},
		{Path: "/etc/systemd/system/kubelet.service.d/hk-policy.conf", Content: []byte("[Unit]\nWants=hk-policy-guard.service\nAfter=hk-policy-guard.service\n")},
		unitFile("hk-policy-guard.service"), unitFile("hk-policy-guard.timer"), unitFile("hk-policy-guard.path"),
	}
	c.Units = []string{"hk-policy-guard.timer", "hk-policy-guard.path"}
	if n.GuardsLate() {
		c.Vars = map[string]string{"running": "yes"}
	}
	return c
}

// GuardsLate reports whether the node has joined without the guard of NetworkPolicy, which must then wait for the enforcer.
func (n Node) GuardsLate() bool {
	record := n.Facts.Applied[PolicyGuardName]
	return n.Facts.Is[node.Joined] && (record == nil || record.Fingerprint == "")
}
