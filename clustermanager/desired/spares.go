package desired

import (
	"fmt"
	"slices"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
)

// SpareImages returns the user's own for a spare, as containerd names them.
func SpareImages(s *state.State, n state.Node) (images []string) {
	pool, _ := s.Spec.Pool(n.Pool)
	for _, image := range pool.Spares.Images {
		if name, err := release.FullName(image); err == nil {
			images = append(images, name)
		}
	}
	return images
}

// WaitsStopped reports whether a spare's server should be off.
func WaitsStopped(s *state.State, n state.Node) bool {
	pool, _ := s.Spec.Pool(n.Pool)
	return pool.Spares.State == spec.Stopped
}

// SpareDigest changes with what a spare should have, so that one that is stopped is started only then. The state
// may hold no secret, so it leaves out what the spec only refers to. A spare gets that, and its peers, when it is taken.
func SpareDigest(s *state.State, n state.Node) string {
	view := New(s, spec.Values{}).Node(n, nil)
	view.Initialising = false // which only adds an image
	components := view.Components()
	text := fmt.Appendln(nil, s.Versions, s.Spec.Access.Mode, s.Spec.Access.SSH, component.AllPackages(components), slices.Concat(view.Images(), SpareImages(s, n)))
	for _, c := range components {
		text = fmt.Appendln(text, c.Name, c.Fingerprint())
	}
	return node.Sum(text)[:16]
}
