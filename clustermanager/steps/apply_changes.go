package steps

import (
	"fmt"
	"strings"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// componentChanges says what making good a difference does.
func componentChanges(s *state.State, wants desired.State, c node.Component, d node.Difference) []graph.Change {
	if d.First {
		return graph.Create.Of(purpose(s, wants, c)...)
	}
	var changes []graph.Change
	for _, file := range d.Write {
		change := graph.Change{Effect: graph.Update, What: file.Path, Path: file.Path}
		if file.Link != "" {
			change = graph.Change{Effect: graph.Update, What: file.Path + " to " + file.Link}
		}
		changes = append(changes, change)
	}
	for _, path := range d.Remove {
		changes = append(changes, graph.Update.Of("remove "+path)...)
	}
	changes = append(changes, graph.Update.Of(d.Faults...)...)
	if len(changes) == 0 {
		return graph.Update.Of("finish an interrupted change")
	}
	return changes
}

// purpose says what a component gives a node that has never had it.
func purpose(s *state.State, wants desired.State, c node.Component) (lines []string) {
	switch c.Name {
	case component.OperatorsName:
		for _, operator := range wants.Operators {
			lines = append(lines, "root access for "+operator.String())
		}
		return lines
	case component.FilesName:
		for _, file := range c.Files {
			lines = append(lines, "the file "+file.Path)
		}
		return lines
	case component.BackupsName:
		b := s.Spec.Backups
		place := "on each master"
		if bucket := wants.Backups.S3; bucket != nil {
			place = fmt.Sprintf("in s3://%s/%s at %s", bucket.Bucket, bucket.Key(""), bucket.Endpoint)
		}
		return []string{fmt.Sprintf("backups on the schedule %q, of which %d are kept %s", b.Schedule, b.Keep(), place)}
	}
	if text, known := purposes[c.Name]; known {
		return []string{text}
	}
	return []string{title(c.Name)}
}

var purposes = map[string]string{
	component.NATRouteName:     "a route to the internet through a bastion",
	component.ProxyName:        "settings for the HTTP proxy",
	component.HostName:         "the kernel modules and settings that Kubernetes needs",
	component.ClockName:        "a service that keeps the clock in sync",
	component.SwapName:         "a service that turns swap off",
	component.FirewallName:     "the node's own firewall",
	component.MeshName:         "its WireGuard interface, wg0",
	component.RegistriesName:   "settings for image registries",
	component.ContainerdName:   "containerd, which runs its containers",
	component.CNIName:          "its part of the pod network",
	component.BalancerName:     "a local proxy to the API servers",
	component.PolicyGuardName:  "a guard that holds its pods' connections while NetworkPolicy is not enforced",
	component.KubeletName:      "the kubelet",
	component.ControlPlaneName: "a control plane",
}

func title(name string) string {
	if hook, ok := strings.CutPrefix(name, component.HookPrefix); ok {
		return "hook " + hook
	}
	return strings.ReplaceAll(name, "-", " ")
}
