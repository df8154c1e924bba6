//go:build linux

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hk/hk/e2e/lab"
)

func machineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "machine",
		Short: "List, make, enter and break the lab's machines",
		// Without these two, a mistyped action would print help and exit 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		machineListCommand(),
		machineCreateCommand(),
		machineExecCommand(),
		actionCommand(lab.Stop, "Cut a machine's power"),
		actionCommand(lab.Start, "Power a machine on"),
		actionCommand(lab.Reboot, "Cut a machine's power and power it on again"),
		actionCommand(lab.Cut, "Drop all of a machine's packets"),
		actionCommand(lab.Mend, "Stop dropping a machine's packets"),
		actionCommand(lab.Destroy, "Remove a machine and its disk"),
	)
	return cmd
}

func actionCommand(action lab.Action, short string) *cobra.Command {
	return &cobra.Command{
		Use:     fmt.Sprintf("%s NAME", action),
		Short:   short,
		Example: fmt.Sprintf("  hk-lab machine %s demo-master-01", action),
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return lab.NewClient().Do(cmd.Context(), action, args[0])
		},
	}
}
