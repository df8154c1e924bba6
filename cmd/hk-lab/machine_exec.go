//go:build linux

package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hk/hk/e2e/lab"
)

func machineExecCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "exec NAME -- COMMAND...",
		Short:   "Run a command as root on a machine, without SSH",
		Example: "  hk-lab machine exec demo-master-01 -- journalctl -u kubelet",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			code, err := lab.Console(cmd.Context(), args[0], args[1:])
			if err == nil {
				os.Exit(code)
			}
			return err
		},
	}
}
