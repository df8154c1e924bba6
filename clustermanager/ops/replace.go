package ops

import (
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/state"
)

var replaceCommand = state.Define("replace-node", state.Traits{PassesDeadNodes: true, ReplacesNode: true})

// ReplaceNode plans a new server in a node's place, whether that is alive or dead.
func ReplaceNode(node string) engine.Request {
	return engine.Request{Command: replaceCommand, Words: node, Edit: func(d *engine.Draft) error {
		n, err := cluster.NodeOf(d.Before, node)
		d.Hints.Replace = []string{node}
		if err == nil && d.Env.Daemon {
			return countRepair(d, replaceCommand, n)
		}
		return err
	}}
}
