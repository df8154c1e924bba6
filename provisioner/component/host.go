package component

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// host is the operating system's own settings.
func (n Node) host() node.Component {
	c := node.Component{
		Name:     HostName,
		Packages: append([]string{"ca-certificates", "curl", "procps"}, n.Packages...),
		Activate: scripts.ActivateHost,
	}

	// A leading dash marks a limit that is raised only where the kernel allows.
	// kube-proxy is told to leave the conntrack limit to this file.
	var sysctls []byte
	for _, limit := range [][2]string{
		{"fs.inotify.max_user_instances", "8192"},
		{"fs.inotify.max_user_watches", "524288"},
		{"net.netfilter.nf_conntrack_max", "524288"},
	} {
		if _, own := n.Sysctls[limit[0]]; !own {
			sysctls = fmt.Appendf(sysctls, "-%s=%s\n", limit[0], limit[1])
		}
	}
	wanted := map[string]string{"net.ipv4.ip_forward": "1"}
	maps.Copy(wanted, n.Sysctls)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		sysctls = fmt.Appendf(sysctls, "%s=%s\n", key, wanted[key])
		if actual, differs := n.Facts.Sysctls[key]; differs {
			c.Faults = append(c.Faults, fmt.Sprintf("sysctl %s is %q", key, actual))
		}
	}
	modules := "overlay\nnf_conntrack\n"
	if !n.onMesh() {
		modules += "br_netfilter\n"
	}
	c.Files = []node.File{
		{Path: "/etc/modules-load.d/hk.conf", Content: []byte(modules)},
		{Path: "/etc/sysctl.d/99-hk.conf", Content: sysctls},
	}

	if n.AutomaticUpdates != nil {
		days := 0
		if *n.AutomaticUpdates {
			days = 1
			c.Packages = append(c.Packages, "unattended-upgrades")
		}
		c.Files = append(c.Files, node.File{Path: "/etc/apt/apt.conf.d/90hk-updates", Content: render("updates.conf", days)})
	}
	return c
}
