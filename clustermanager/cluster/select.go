package cluster

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// NodeOf returns the node that the user named, or refuses.
func NodeOf(s *state.State, name string) (state.Node, error) {
	if n := s.Node(name); n != nil {
		return *n, nil
	}
	return state.Node{}, provisioner.Refusef("%s has no node called %q: hk cluster status lists them", s.Spec.Name, name)
}

// SelectNodes returns the nodes that a Kubernetes label selector picks, by
// their labels and by name, role, pool and location.
func SelectNodes(s *state.State, selector string) ([]state.Node, error) {
	requirements, err := labels.ParseToRequirements(selector)
	if err != nil {
		return nil, provisioner.Refusef("the selector %q: %w", selector, err)
	}
	nodes := s.Where(func(n state.Node) bool {
		set := labels.Set{}
		maps.Copy(set, s.Spec.SettingsFor(n.Pool, n.ActualRoles()).Labels)
		set["name"], set["pool"] = n.Name, n.Pool
		if n.Location != "" {
			set["location"] = n.Location
		}
		return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return !meets(r, set, n.RoleNames()) })
	})
	if len(nodes) == 0 {
		return nil, provisioner.Refusef("no node of %s matches %q", s.Spec.Name, selector)
	}
	return nodes, nil
}

// meets lets a node have several roles: one must be among those wanted, and none among those excluded.
func meets(r labels.Requirement, set labels.Set, roles []string) bool {
	matches := func(role string) bool { set["role"] = role; return r.Matches(set) }
	if r.Operator() == selection.NotIn || r.Operator() == selection.NotEquals {
		return !slices.ContainsFunc(roles, func(role string) bool { return !matches(role) })
	}
	return slices.ContainsFunc(roles, matches)
}
