package plan

import (
	"fmt"
	"strings"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// describe says what making good a difference does.
func (p *planner) describe(c node.Component, d node.Difference) []graph.Change {
	if d.First {
		return creates(p.purpose(c)...)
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
		changes = append(changes, updates("remove "+path)...)
	}
	changes = append(changes, updates(d.Faults...)...)
	if len(changes) == 0 {
		return updates("finish an interrupted change")
	}
	return changes
}

// purpose says what a component gives a node that has never had it.
func (p *planner) purpose(c node.Component) (lines []string) {
	switch c.Name {
	case component.OperatorsName:
		for _, operator := range p.wants.Operators {
			lines = append(lines, "root access for "+operator.String())
		}
		return lines
	case component.FilesName:
		for _, file := range c.Files {
			lines = append(lines, "the file "+file.Path)
		}
		return lines
	case component.BackupsName:
		b := p.State.Spec.Backups
		place := "on each master"
		if bucket := p.wants.Backups.S3; bucket != nil {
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
	component.KubeletName:      "the kubelet",
	component.ControlPlaneName: "a control plane",
}

func title(name string) string {
	if hook, ok := strings.CutPrefix(name, component.HookPrefix); ok {
		return "hook " + hook
	}
	return strings.ReplaceAll(name, "-", " ")
}

func changes(effect graph.Effect, whats ...string) []graph.Change {
	list := make([]graph.Change, len(whats))
	for i, what := range whats {
		list[i] = graph.Change{Effect: effect, What: what}
	}
	return list
}

func creates(whats ...string) []graph.Change { return changes(graph.Create, whats...) }
func updates(whats ...string) []graph.Change { return changes(graph.Update, whats...) }
