package component

import (
	"slices"
	"strings"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// HookPrefix starts the name of each hook's component.
const HookPrefix = "hook-"

// Hook is the user's own step: a Unit, an Image with its Command, or else a Script.
type Hook struct {
	Name         string
	Script, Unit []byte
	Image        string
	Command      []string
	// Secret keeps its text out of plans.
	Secret bool
}

func (n Node) hasContainerHook() bool {
	return slices.ContainsFunc(n.Hooks, func(h Hook) bool { return h.Image != "" })
}

func (h Hook) component() node.Component {
	name := HookPrefix + h.Name
	if len(h.Unit) > 0 {
		unit := "hk-" + name + ".service"
		file := node.File{Path: "/etc/systemd/system/" + unit, Content: h.Unit, Secret: h.Secret}
		if h.Secret {
			file.Mode = 0o600
		}
		// Idle, because a unit that does its work and ends is no drift.
		return node.Component{Name: name, Files: []node.File{file}, Units: []string{unit}, Idle: true, Once: true, Activate: scripts.ActivateRestart}
	}

	path := "/etc/hk/hooks/" + h.Name
	c := node.Component{
		Name: name, Once: true, Activate: scripts.ActivateHook, Vars: map[string]string{"hook": path, "image": h.Image},
		Files: []node.File{{Path: path, Content: h.Script, Mode: 0o700, Secret: h.Secret}},
	}
	if h.Image != "" {
		c.Files[0].Content = []byte(strings.Join(slices.Concat([]string{h.Image}, h.Command), "\x00") + "\x00")
	}
	return c
}
