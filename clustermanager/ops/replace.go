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
		if err != nil {
			return err
		}
		pool, _ := d.Spec.Pool(n.Pool)
		size, spares := d.Before.PoolSize(n.Pool), len(d.Before.Spares(n.Pool))
		switch {
		case pool.Provider() == "" && spares > 0 && !n.Spare && !n.Leaving:
			removeHost(d, n)
			d.Hints.Sizes[n.Pool] = size
		case d.Env.Daemon && pool.Autoscale != nil && (size+spares >= pool.Size() || d.Spec.Autoscale.MonthlyLimit > 0):
			// A successor that came first could pass a limit. The autoscaler adds one if it is needed.
			d.Hints.Remove, d.Hints.Sizes[n.Pool] = node, size-1
		default:
			d.Hints.Replace = []string{node}
		}
		if d.Env.Daemon {
			return countRepair(d, replaceCommand, n)
		}
		return nil
	}}
}
