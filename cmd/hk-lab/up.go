//go:build linux

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hk/hk/e2e/lab"
)

func upCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "up",
		Short: "Build what is missing and start the lab",
		Long:  "Build what is missing and start the lab. The first run takes several minutes; later ones use its cache.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := lab.Up(cmd.Context(), cmd.ErrOrStderr()); err != nil {
				return err
			}
			_, err := fmt.Fprintln(cmd.ErrOrStderr(), "the lab is up: enter it with hk-lab shell, and end it with hk-lab down")
			return err
		},
	}
}
