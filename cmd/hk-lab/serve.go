//go:build linux

package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/e2e/lab"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:    lab.ServeCommand,
		Short:  "Be the lab's background process, which up starts",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return lab.Serve(cmd.Context()) },
	}
}
