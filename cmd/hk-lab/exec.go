//go:build linux

package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/e2e/lab"
)

func execCommand() *cobra.Command {
	var defaults bool
	cmd := &cobra.Command{
		Use:     "exec -- COMMAND...",
		Short:   "Run a command inside the lab's network, with hk pointed at the lab",
		Example: "  hk-lab exec -- hk cluster create demo --ha",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return lab.Exec(cmd.Context(), defaults, cmd.ErrOrStderr(), args)
		},
	}
	defaultsFlag(cmd, &defaults)
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func defaultsFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "defaults", false, "leave the versions to hk (the first time, this compiles Kubernetes)")
}
