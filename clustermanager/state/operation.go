package state

import (
	"slices"
	"time"

	"github.com/hk/hk/provisioner/release"
)

// Edit is one value of the spec that a command changed.
type Edit struct {
	Key     string `json:"key"`
	Was     string `json:"was"`
	Command string `json:"command"`
}

// Upgrade is a change of versions.
type Upgrade struct {
	From release.Versions `json:"from"`
	// Begun is set before anything restarts. Until then it can be called off.
	Begun bool `json:"begun,omitempty"`
}

// Operation is a command that has begun and not ended.
type Operation struct {
	Kind Command `json:"kind"`
	// Request is what was asked, so that asking again resumes it.
	Request string `json:"request,omitempty"`
	// Control says that it adds or removes masters or etcd members.
	Control bool `json:"control,omitempty"`
	// Unattended says that a daemon began it, so that any daemon may finish it.
	Unattended bool `json:"unattended,omitempty"`
	// Pending has the nodes that a rolling operation has yet to finish.
	Pending []string `json:"pending,omitempty"`
	// SetAside is the unfinished operation that this one interrupted. It comes back when this one ends.
	SetAside *Operation `json:"setAside,omitempty"`
}

// Outstanding returns the operation, or the one that it set aside, if that has work left which
// no other command would do: nodes that await their turn, an upgrade or a rotation. Else it returns nil.
func (s *State) Outstanding(o *Operation) *Operation {
	switch {
	case o == nil:
		return nil
	case slices.ContainsFunc(o.Pending, func(name string) bool { return s.Node(name) != nil }):
		return o
	case s.Upgrade != nil && o.Traits().Scope == WholeCluster, s.Rotation != nil && o.Traits().AdvancesRotation:
		return o
	case o.SetAside == nil && (s.Upgrade != nil || s.Rotation != nil):
		return o
	}
	return s.Outstanding(o.SetAside)
}

// AwaitsTurns reports whether all that is unfinished is nodes' turns in an upgrade, a patch, a reboot or a restart. Pools can grow meanwhile.
func (s *State) AwaitsTurns() bool {
	return s.Operation != nil && s.Outstanding(s.Operation) == s.Operation && s.Rotation == nil && s.Restore == nil &&
		!slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.InMotion() && !n.Automatic })
}

// RepairMemory is how long a Repair counts against its pool's limit.
const RepairMemory = 24 * time.Hour

// Repair is a daemon's power cycle or replacement of a node.
type Repair struct {
	Kind Command   `json:"kind"`
	Node string    `json:"node"`
	Pool string    `json:"pool"`
	Time time.Time `json:"time"`
}
