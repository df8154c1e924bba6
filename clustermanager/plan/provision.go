package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
)

func (p *planner) orderServers() {
	infrastructure := []string{Infrastructure}
	ordering := func(t *track) bool { _, quoted := p.Quotes[t.Name]; return quoted }
	prepared := map[string]step{}
	for _, provider := range slices.Sorted(maps.Keys(p.Seen.Clouds)) {
		drift := p.Seen.Clouds[provider].Drift
		if len(drift) > 0 || slices.ContainsFunc(p.tracks, func(t *track) bool { return t.Provider == provider && ordering(t) }) {
			prepared[provider] = p.add(nil, graph.Step{Name: "prepare " + provider, Kind: Prepare, Of: provider, Phases: infrastructure, Changes: updates(drift...)})
		}
	}

	for _, provider := range slices.Sorted(maps.Keys(prepared)) {
		p.prepared = p.all(p.prepared, prepared[provider])
	}

	for _, t := range p.tracks {
		if ordering(t) {
			quote := p.Quotes[t.Name]
			what := fmt.Sprintf("server %s in %s with %s, %s a month", quote.Type, quote.Location, quote.Image, quote.Monthly)
			t.connected = p.add(t, graph.Step{Name: "order server", Kind: Order, Phases: infrastructure, Changes: creates(what)}, prepared[t.Provider])
		}
		if t.Stage == state.Planned || !p.answers(t) {
			t.connected = p.add(t, graph.Step{Name: "connect", Kind: Connect, Phases: []string{Provision}, Changes: creates("the machine at " + cmp.Or(t.Address, "its new address"))}, t.connected)
		}
		if t.Host == nil && !t.OwnHostKey {
			t.hostKey = p.add(t, graph.Step{Name: "host key", Kind: HostKey, Phases: []string{Provision}, Changes: creates("a host key of its own")}, t.connected)
		}
	}

	connected := func(t *track) step { return t.connected }
	if p.State.MTU == 0 {
		p.mtu = p.add(nil, graph.Step{Name: "choose MTU", Kind: MTU, Phases: []string{Provision}, Changes: creates("the mesh's MTU")},
			points(where(p.tracks, (*track).IsControl), connected)...)
	}
	// Where a master has joined, the lease is taken before the run begins.
	if !p.State.HasMaster() {
		p.lease = p.add(nil, graph.Step{Name: "lease", Kind: Lease, Phases: []string{Etcd, Masters}},
			points(where(p.tracks, (*track).IsMaster), connected)...)
	}
}

func (p *planner) provision() {
	for _, t := range p.tracks {
		ready := p.apply(t, component.ProxyName, Provision, t.connected)
		ready = p.apply(t, component.FilesName, Provision, ready)
		ready = p.apply(t, component.OperatorsName, Provision, ready)
		ready = p.dropUnwanted(t, ready)
		ready = p.hooks(t, spec.StagePackages, true, Provision, ready)

		t.packaged = ready
		if install, remove := t.facts.ComparePackages(component.AllPackages(t.components)); len(install)+len(remove) > 0 {
			s := graph.Step{Name: "packages", Kind: Packages, Phases: []string{Provision}}
			if len(install) > 0 {
				s.Changes = creates("packages " + strings.Join(install, ", "))
			}
			if len(remove) > 0 {
				s.Changes = append(s.Changes, updates("remove packages "+strings.Join(remove, ", "))...)
			}
			t.packaged = p.add(t, s, ready)
		}

		if p.answers(t) && !t.facts.Is[node.Curl] {
			ready = t.packaged
		}
		if missing := MissingDownloads(p.State, t.components, t.facts); len(missing) > 0 {
			var names []string
			for _, file := range missing {
				names = append(names, file.Name+" "+file.Version)
			}
			t.downloaded = p.add(t, graph.Step{Name: "downloads", Kind: Download, Phases: []string{Provision}, Changes: creates(strings.Join(names, ", "))}, ready)
		}
		t.provisioned = p.hooks(t, spec.StagePackages, false, Provision, p.apply(t, component.HostName, Provision, t.packaged))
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

// MissingDownloads returns the release files that a node does not have whole.
func MissingDownloads(s *state.State, components []node.Component, facts *node.Facts) []release.File {
	return slices.DeleteFunc(component.AllDownloads(components), func(file release.File) bool {
		has := facts.Downloads[file.Folder()]
		return has != "" && has == s.Checksums[file.URL]
	})
}

func (p *planner) installRuntime() {
	for _, t := range p.tracks {
		ready := p.hooks(t, spec.StageRuntime, true, Provision, t.provisioned)
		if t.component(component.ContainerdName).Units != nil {
			ready = p.apply(t, component.ContainerdName, Provision, t.downloaded, p.apply(t, component.RegistriesName, Provision, ready))
		}
		t.runtime = p.hooks(t, spec.StageRuntime, false, Provision, ready)
		if !t.HasKubelet() {
			continue
		}
		// A working node's kubelet pulls what it lacks by itself.
		if ahead := !t.facts.Is[node.Joined] || p.State.Upgrade != nil && !p.State.Upgrade.Begun; ahead && !slices.Equal(t.facts.Images, t.view.Images()) {
			t.runtime = p.add(t, graph.Step{Name: "images", Kind: Images, Phases: []string{Provision}, Changes: creates("images of Kubernetes " + p.State.Versions.Kubernetes)}, t.runtime)
		}
		t.kubelet = p.all(p.apply(t, component.CNIName, Network, t.packaged, p.mtu), p.apply(t, component.KubeletName, Provision, t.downloaded, t.provisioned))
	}
	// Nodes that are leaving must find new masters too, to be drained.
	for _, t := range where(p.serving(), (*track).HasKubelet) {
		t.balancer = p.apply(t, component.BalancerName, Balancer, t.packaged)
		if t.balancer != t.packaged {
			t.balancer.Phases = append(t.balancer.Phases, t.phase())
		}
	}
}
