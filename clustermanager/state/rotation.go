package state

import "github.com/hk/hk/provisioner/pki"

// RotationStage is how far a new root secret has come.
type RotationStage string

// The stages, in order. Before the first, the new secret does not exist.
const (
	Trusted RotationStage = "trusted"
	Used    RotationStage = "used"
	// Refreshed has kubelets fetch new tokens, once every API server signs with the new key.
	Refreshed RotationStage = "refreshed"
	Alone     RotationStage = "alone"
)

// Rotation is the replacement of a root secret. Nodes that have yet to take its Stage are marked Renew.
type Rotation struct {
	Of    pki.Secret    `json:"of"`
	Stage RotationStage `json:"stage,omitempty"`
}

// Next returns the stage that follows, and none after the last.
func (r Rotation) Next() RotationStage {
	if r.Of == pki.ServiceAccountKey && r.Stage == Used {
		return Refreshed
	}
	return map[RotationStage]RotationStage{"": Trusted, Trusted: Used, Used: Alone, Refreshed: Alone}[r.Stage]
}

// Before returns the rotation as it was before its secrets last changed.
func (r Rotation) Before() *Rotation {
	return &Rotation{Of: r.Of, Stage: map[RotationStage]RotationStage{Used: Trusted, Refreshed: Trusted, Alone: Used}[r.Stage]}
}

// Concerns reports whether the node has anything to do at this stage.
func (r Rotation) Concerns(n Node) bool {
	return r.Of == pki.CAs || n.IsMaster() || r.Stage == Refreshed && n.HasKubelet()
}

// Rotating reports whether the operation under way is one that takes a rotation further.
func (s *State) Rotating() bool {
	return s.Rotation != nil && s.Operation.Traits().AdvancesRotation
}

// MarkForRenewal marks the matching nodes that hold certificates.
func (s *State) MarkForRenewal(match func(Node) bool) {
	s.Renewals++
	for i, n := range s.Nodes {
		s.Nodes[i].Renew = n.Renew || n.Member() && !n.Leaving && match(n)
	}
}
