//go:build linux

package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/hk/hk/e2e/lab"
)

func shellCommand() *cobra.Command {
	var defaults bool
	cmd := &cobra.Command{
		Use:   "shell",
		Short: "Open a shell inside the lab's network, with hk pointed at the lab",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return lab.Exec(cmd.Context(), defaults, cmd.ErrOrStderr(), []string{cmp.Or(os.Getenv("SHELL"), "sh")})
		},
	}
	defaultsFlag(cmd, &defaults)
	return cmd
}
