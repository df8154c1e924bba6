package desired

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

func TestWhichWorkersANameHas(t *testing.T) {
	serving, planned := state.Node{Name: "serving", Stage: state.Ready}, state.Node{Name: "planned", Stage: state.Planned}
	leaving := state.Node{Name: "leaving", Stage: state.Ready, Leaving: true}
	home := state.Node{Name: "home", Stage: state.Ready, Host: &spec.Host{BehindNAT: true}}
	for name, test := range map[string]struct {
		target func(*state.State, string) Target
		nodes  []state.Node
		want   []string
	}{
		"behind NAT":              {TargetOf, []state.Node{serving, home}, []string{"serving"}},
		"all are behind NAT":      {TargetOf, []state.Node{home}, []string{"home"}},
		"a module in a change":    {ModuleTargetOf, []state.Node{leaving, planned}, []string{"leaving"}},
		"a module before its use": {ModuleTargetOf, []state.Node{planned}, []string{"planned"}},
	} {
		s := &state.State{Spec: spec.Cluster{Pools: []spec.Pool{{Roles: []spec.Role{spec.Worker}, Count: 1}}}}
		for _, n := range test.nodes {
			n.Roles = s.Spec.Pools[0].Roles
			s.Nodes = append(s.Nodes, n)
		}
		var got []string
		for _, n := range test.target(s, "www.example.test").Nodes {
			got = append(got, n.Name)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestANameHasBothAddressesOfANode(t *testing.T) {
	s := &state.State{
		Spec: spec.Cluster{DNS: &spec.DNS{}, Ingress: spec.Ingress{Hostnames: []string{"www.example.test"}}, Pools: []spec.Pool{{Roles: []spec.Role{spec.Worker}, Count: 2}}},
		Nodes: []state.Node{
			{Roles: []spec.Role{spec.Worker}, Address: "192.0.2.1", IPv6: netip.MustParseAddr("2001:db8::1")},
			{Roles: []spec.Role{spec.Worker}, Address: "2001:db8::2", IPv6: netip.MustParseAddr("2001:db8::2")},
		},
	}
	if got := fmt.Sprint(Addresses(s, nil, func(state.Node, bool) bool { return true })); got != "map[www.example.test:[192.0.2.1 2001:db8::1 2001:db8::2]]" {
		t.Error(got)
	}
}
