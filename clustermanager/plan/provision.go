package plan

import (
	"maps"
	"slices"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

func (p *planner) provision() {
	for _, t := range where(p.tracks, (*track).IsBastion) {
		p.provisionNode(t)
	}
	p.chooseNATGateway()
	for _, t := range slices.DeleteFunc(slices.Clone(p.tracks), (*track).IsBastion) {
		p.provisionNode(t)
	}
}

func (p *planner) provisionNode(t *track) {
	ready := t.connected
	if t.view.UsesNATGateway {
		ready = p.apply(t, component.NATRouteName, Provision, ready, p.natGateway)
	}
	ready = p.apply(t, component.ProxyName, Provision, ready)
	ready = p.apply(t, component.FilesName, Provision, ready)
	ready = p.apply(t, component.OperatorsName, Provision, ready)
	ready = p.dropUnwanted(t, ready)
	ready = p.hooks(t, spec.StagePackages, true, Provision, ready)

	t.reached, t.packaged = ready, ready
	if install, remove := t.facts.ComparePackages(component.AllPackages(t.components)); len(install)+len(remove) > 0 {
		t.packaged = p.add(t, steps.Packages{}.Plan(install, remove).In(Provision), ready)
	}

	if p.answers(t) && !t.facts.Is[node.Curl] {
		ready = t.packaged
	}
	if missing := desired.MissingDownloads(p.State, t.components, t.facts); len(missing) > 0 {
		t.downloaded = p.add(t, steps.Download{}.Plan(missing).In(Provision), ready)
	}
	system := []step{p.apply(t, component.HostName, Provision, t.packaged)}
	if t.view.IsOrdered {
		system = append(system, p.apply(t, component.ClockName, Provision, t.packaged))
	}
	if t.HasKubelet() {
		system = append(system, p.apply(t, component.SwapName, Provision, t.reached))
	}
	t.provisioned = p.hooks(t, spec.StagePackages, false, Provision, system...)
	t.networking = p.hooks(t, spec.StageNetwork, true, Network, t.provisioned)
	if t.walled = p.firewall(t, t.networking); t.IsBastion() && t.walled != nil && steps.ComponentOf(t.walled) == component.FirewallName {
		t.walled.Phases = append(t.walled.Phases, Provision) // hidden nodes get their packages through it
	}
}

// dropUnwanted takes off the components that left the spec, such as a hook.
func (p *planner) dropUnwanted(t *track, last step) step {
	for _, name := range slices.Sorted(maps.Keys(t.facts.Applied)) {
		wanted := slices.ContainsFunc(t.components, func(c node.Component) bool { return c.Name == name })
		// A member's files stay until it has left etcd.
		if !wanted && (name != component.EtcdName || t.Etcd != state.Exiting) {
			last = p.apply(t, name, Provision, last)
		}
	}
	return last
}

func (p *planner) installRuntime() {
	for _, t := range p.tracks {
		ready := p.hooks(t, spec.StageRuntime, true, Provision, t.provisioned)
		if t.component(component.ContainerdName).Units != nil {
			ready = p.apply(t, component.ContainerdName, Provision, ready, t.downloaded, p.apply(t, component.RegistriesName, Provision, t.reached))
		}
		t.runtime = p.hooks(t, spec.StageRuntime, false, Provision, ready)
		if !t.HasKubelet() {
			continue
		}
		// A working node's kubelet pulls what it lacks by itself.
		lacks := slices.ContainsFunc(t.view.Images(), func(image string) bool {
			return image != p.State.Versions.CoreDNSImage() && !slices.Contains(t.facts.Images, image)
		})
		if ahead := !t.facts.Is[node.Joined] || p.State.Upgrade != nil && !p.State.Upgrade.Begun; ahead && lacks {
			t.imaged = p.add(t, steps.Images{}.Plan(p.State.Versions.Kubernetes).In(Provision), t.runtime)
		}
		t.kubelet = p.all(p.apply(t, component.CNIName, Network, t.reached, p.mtu), p.apply(t, component.KubeletName, Provision, t.downloaded, t.provisioned))
		if p.State.FailsClosed() && !t.view.GuardsLate() {
			t.kubelet = p.all(t.kubelet, p.apply(t, component.PolicyGuardName, Network, t.provisioned))
		}
	}
	// Nodes that are leaving must find new masters too, to be drained.
	for _, t := range where(p.serving(), (*track).HasKubelet) {
		t.balancer = p.apply(t, component.BalancerName, Balancer, t.packaged)
		if t.balancer != t.packaged {
			t.balancer.Phases = append(t.balancer.Phases, t.phase())
		}
	}
}
