//go:build linux

package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/e2e/lab"
)

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Destroy every machine and end the lab, keeping its cache",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return lab.Down(cmd.Context()) },
	}
}
