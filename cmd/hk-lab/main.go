//go:build linux

// Command hk-lab runs a small cloud on this machine, on which hk builds real
// clusters. docs/lab.md is its manual.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := rootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "hk-lab:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hk-lab",
		Short: "Run a small cloud on this machine, for trying and testing hk",
		Example: `  hk-lab up
  hk-lab exec -- hk cluster create demo
  hk-lab down`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(upCommand(), downCommand(), execCommand(), shellCommand(), machineCommand(), serveCommand())
	return root
}
