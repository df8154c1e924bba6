package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/state"
)

func (a *app) patchCommand() *cobra.Command {
	return a.rollCommand(ops.Patch, "Install OS updates on nodes in turn, and reboot those that need it")
}

func (a *app) rebootCommand() *cobra.Command {
	return a.rollCommand(ops.Reboot, "Drain and reboot nodes in turn")
}

func (a *app) restartCommand() *cobra.Command {
	return a.rollCommand(ops.Restart, "Restart etcd, containerd, the kubelet and the control plane on nodes in turn")
}

func (a *app) rollCommand(kind state.Command, short string) *cobra.Command {
	var f changeFlags
	var selector string
	command := a.onCluster(&cobra.Command{
		Use:     string(kind) + " [NAME]",
		Short:   short,
		Example: "  hk cluster " + string(kind) + " shop\n  hk cluster " + string(kind) + " shop -l role=worker --max-unavailable 2",
	}, func(command *cobra.Command, name string) error {
		return a.request(command, &f, name, ops.Roll(kind, selector))
	})
	addSelectorFlag(command, &selector)
	f.add(command)
	f.addBatches(command)
	if kind != ops.Restart {
		f.addDrain(command)
	}
	return command
}

func addSelectorFlag(command *cobra.Command, selector *string) {
	command.Flags().StringVarP(selector, "selector", "l", "", "only these nodes, by name, role, pool, location and labels, as in 'role=worker,location in (fsn1,nbg1)'")
}
