package main

import (
	"github.com/spf13/cobra"
)

func (a *app) deleteCommand() *cobra.Command {
	var f changeFlags
	command := a.onNamed(&cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a cluster's servers and all else that hk made for it",
		Long: `Delete what carries the cluster's id in the cloud, and clean hk's work off your own
hosts. Volumes and load balancers that the cluster's controllers made are listed, and stay.`,
		Example: "  hk cluster delete shop",
	}, 1, func(command *cobra.Command, args []string) error {
		deletion, err := a.manager.Delete(command.Context(), args[0], f.Options)
		if err != nil {
			return err
		}
		defer deletion.Close()
		if ran, err := a.carryOut(command, &f, deletion); !ran || err != nil {
			return err
		}
		return a.conclude("Deleted " + args[0] + ".")
	})
	command.Flags().BoolVar(&f.Force, "force", false, "give up on hosts that do not answer and on a project that holds nothing of the cluster, and go by labels if there is no state")
	f.addBasic(command)
	return command
}
