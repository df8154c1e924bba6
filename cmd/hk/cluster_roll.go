package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/state"
)

func (a *app) patchCommand() *cobra.Command {
	return a.rollCommand(state.Patch, "Install OS updates on nodes in turn, and reboot those that need it")
}

func (a *app) rebootCommand() *cobra.Command {
	return a.rollCommand(state.Reboot, "Drain and reboot nodes in turn")
}

func (a *app) restartCommand() *cobra.Command {
	return a.rollCommand(state.Restart, "Restart etcd, containerd, the kubelet and the control plane on nodes in turn")
}

func (a *app) rollCommand(kind state.Command, short string) *cobra.Command {
	var f changeFlags
	var selector string
	command := a.onCluster(&cobra.Command{
		Use:     string(kind) + " [NAME]",
		Short:   short,
		Example: "  hk cluster " + string(kind) + " shop\n  hk cluster " + string(kind) + " shop -l role=worker --max-unavailable 2",
	}, func(command *cobra.Command, name string) error {
		return a.change(command, &f, func(ctx context.Context, options clustermanager.Options) (*clustermanager.Change, error) {
			return a.manager.Roll(ctx, name, kind, selector, options)
		})
	})
	addSelectorFlag(command, &selector)
	f.add(command)
	f.addBatches(command)
	if kind != state.Restart {
		f.addDrain(command)
	}
	return command
}

func addSelectorFlag(command *cobra.Command, selector *string) {
	command.Flags().StringVarP(selector, "selector", "l", "", "only these nodes, by name, role, pool, location and labels, as in 'role=worker,location in (fsn1,nbg1)'")
}
