package spec

import (
	"cmp"
	"io/fs"
	"strconv"
)

// Settings is what a node can be told, for the whole cluster or in a pool.
type Settings struct {
	Labels map[string]string `json:"labels,omitempty"`
	// Taints are written key[=value]:Effect.
	Taints []string `json:"taints,omitempty"`
	// Kubelet has KubeletConfiguration fields.
	Kubelet  Fields            `json:"kubelet,omitempty"`
	Packages []string          `json:"packages,omitempty"`
	Sysctls  map[string]string `json:"sysctls,omitempty"`
	// CloudInit is more user data (#cloud-config or a #! script) for new servers.
	CloudInit Content   `json:"cloudInit,omitzero"`
	Files     []File    `json:"files,omitempty"`
	Hooks     []Hook    `json:"hooks,omitempty"`
	Runtimes  []Runtime `json:"runtimes,omitempty"`
	// AutomaticUpdates turns unattended-upgrades on or off. Left out, the node
	// stays as its image has it.
	AutomaticUpdates *bool `json:"automaticUpdates,omitempty"`
}

// Runtime is one more of containerd's, which a RuntimeClass names as its handler.
type Runtime struct {
	Name string `json:"name"`
	// Type is its shim. The default is runc's, which runs Binary in the place of runc.
	Type   string `json:"type,omitempty"`
	Binary string `json:"binary,omitempty"`
}

// File is a file asset.
type File struct {
	Path    string  `json:"path"`
	Content Content `json:"content"`
	// Mode is octal. The default is 0644, or 0600 where Content is a reference.
	Mode string `json:"mode,omitempty"`
	// Roles limits the file to nodes with one of them.
	Roles []Role `json:"roles,omitempty"`
}

// Perm is the file's mode, with the default applied.
func (f File) Perm() fs.FileMode {
	if mode, err := strconv.ParseUint(f.Mode, 8, 9); err == nil {
		return fs.FileMode(mode)
	}
	if f.Content.IsSecret() {
		return 0o600
	}
	return 0o644
}

// Stage is a point in a node's making that hooks can attach to.
type Stage string

// The stages, in order.
const (
	StagePackages Stage = "packages"
	StageNetwork  Stage = "network"
	StageRuntime  Stage = "runtime"
	StageJoin     Stage = "join"
)

// Hook is the user's own step. It has one of Script, Unit and Container, and
// runs again only when it changes.
type Hook struct {
	Name string `json:"name"`
	// At most one of Before and After is set. The default is after join.
	Before Stage  `json:"before,omitempty"`
	After  Stage  `json:"after,omitempty"`
	Roles  []Role `json:"roles,omitempty"`
	// Script runs as root, by its #! line or else with bash.
	Script Content `json:"script,omitzero"`
	// Unit is the text of a systemd service, which is enabled and started.
	Unit Content `json:"unit,omitzero"`
	// Container cannot run before the runtime stage has ended.
	Container *Container `json:"container,omitempty"`
}

// When says which stage the hook is attached to, and on which side.
func (h Hook) When() (stage Stage, before bool) {
	return cmp.Or(h.Before, h.After, StageJoin), h.Before != ""
}

// Container is a hook that runs privileged on the host's network, with the
// host's files at /host.
type Container struct {
	Image   string   `json:"image"`
	Command []string `json:"command,omitempty"`
}
