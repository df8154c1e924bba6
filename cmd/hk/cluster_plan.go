package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/spec"
)

func (a *app) planCommand() *cobra.Command {
	var f changeFlags
	var exitWithCode bool
	command := a.onFile(&cobra.Command{
		Use:     "plan [NAME]",
		Short:   "Show what apply would do, and change nothing",
		Example: "  hk cluster plan -f cluster.yaml\n  hk cluster plan shop --exit-code",
	}, func(command *cobra.Command, name string, file *spec.Cluster) error {
		f.DryRun = true
		change, err := a.manager.Apply(command.Context(), name, file, f.Options)
		if err != nil {
			return err
		}
		defer change.Close()
		preview := change.Preview(command.Context())
		if err := a.showPlan(preview); err != nil || !preview.Changed || !exitWithCode {
			return err
		}
		return exitCode(exitAttention)
	})
	command.Flags().BoolVar(&exitWithCode, "exit-code", false, "exit with 3 if there are changes")
	f.addApply(command)
	f.addOlderHK(command)
	return command
}
