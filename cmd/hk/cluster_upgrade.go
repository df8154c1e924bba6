package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/provisioner"
)

func (a *app) upgradeCommand() *cobra.Command {
	var f changeFlags
	var version string
	command := a.onCluster(&cobra.Command{
		Use:   "upgrade [NAME]",
		Short: "Upgrade Kubernetes, with etcd and the container runtime",
		Long: `Upgrade Kubernetes to the version given, one minor version at a time. Without a
version, hk proposes the next step. For each minor it fetches everything first and
makes a backup. Then etcd, the control planes and the kubelets take turns.`,
		Example: "  hk cluster upgrade shop\n  hk cluster upgrade shop --kubernetes-version 1.37 --max-unavailable 3",
	}, func(command *cobra.Command, name string) error {
		if version == "" && command.Flags().Changed("kubernetes-version") {
			return provisioner.Refusef("--kubernetes-version is empty")
		}
		return a.request(command, &f, name, ops.Upgrade(version))
	})
	command.Flags().StringVar(&version, "kubernetes-version", "", "such as 1.37.3, or 1.37 for its newest patch (default: the next step)")
	f.add(command)
	f.addDrain(command)
	f.addBatches(command)
	f.addUntested(command)
	return command
}
