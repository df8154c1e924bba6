package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager"
)

func (a *app) upgradeCommand() *cobra.Command {
	var f changeFlags
	var version string
	command := a.onCluster(&cobra.Command{
		Use:   "upgrade [NAME] --kubernetes-version VERSION",
		Short: "Upgrade Kubernetes, with etcd and the container runtime",
		Long: `Upgrade Kubernetes by at most one minor version. hk fetches everything first and
takes a snapshot of etcd. Then etcd, the control planes and the kubelets take turns.`,
		Example: "  hk cluster upgrade shop --kubernetes-version 1.37\n  hk cluster upgrade shop --kubernetes-version 1.37.3 --max-unavailable 3",
	}, func(command *cobra.Command, name string) error {
		if version == "" {
			return refusef("--kubernetes-version is empty")
		}
		return a.change(command, &f, func(ctx context.Context, options clustermanager.Options) (*clustermanager.Change, error) {
			return a.manager.Upgrade(ctx, name, version, options)
		})
	})
	command.Flags().StringVar(&version, "kubernetes-version", "", "such as 1.34 or 1.34.3")
	_ = command.MarkFlagRequired("kubernetes-version")
	f.add(command)
	f.addDrain(command)
	f.addBatches(command)
	f.addUntested(command)
	return command
}
