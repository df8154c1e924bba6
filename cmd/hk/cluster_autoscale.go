package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/ops"
)

func (a *app) autoscaleCommand() *cobra.Command {
	var f changeFlags
	command := a.onCluster(&cobra.Command{
		Use:   "autoscale [NAME]",
		Short: "Grow and shrink the autoscaled pools once, as the daemon would",
		Long: `Grow and shrink the autoscaled pools once, as the daemon would, and refill their spares.
Without a terminal it asks nothing, so that cron can run it.`,
		Example: "  hk cluster autoscale shop --dry-run\n  hk cluster autoscale shop",
	}, func(command *cobra.Command, name string) error {
		a.manager.Daemon, f.yes = true, f.yes || !a.interactive()
		return a.request(command, &f, name, ops.Autoscale())
	})
	f.add(command)
	f.addDrain(command)
	return command
}
