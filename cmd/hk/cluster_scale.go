package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/ops"
)

func (a *app) scaleCommand() *cobra.Command {
	var f changeFlags
	var count int
	var pool string
	command := a.onCluster(&cobra.Command{
		Use:     "scale [NAME] --pool POOL --count N",
		Short:   "Set how many servers a pool has",
		Long:    "Set how many servers a pool has. Broken nodes go first, then those without etcd, then the newest.",
		Example: "  hk cluster scale shop --pool worker --count 5",
	}, func(command *cobra.Command, name string) error {
		return a.request(command, &f, name, ops.Scale(pool, count))
	})
	command.Flags().StringVar(&pool, "pool", "", "the pool")
	command.Flags().IntVar(&count, "count", 0, "how many servers")
	_, _ = command.MarkFlagRequired("pool"), command.MarkFlagRequired("count")
	f.addRemoval(command)
	return command
}
