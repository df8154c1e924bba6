package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
)

func (a *app) applyCommand() *cobra.Command {
	var f changeFlags
	var saved string
	command := a.onFile(&cobra.Command{
		Use:   "apply [NAME]",
		Short: "Make a cluster as its file says; resume or repair it",
		Long: `Make a cluster as its file says. Without a file, finish what was interrupted,
repair drift, and replace servers that are gone.`,
		Example: "  hk cluster apply shop\n  hk cluster apply -f cluster.yaml --yes\n  hk cluster apply -f cluster.yaml --plan plan.json",
	}, func(command *cobra.Command, name string, file *spec.Cluster) (err error) {
		if command.Flags().Changed("plan") {
			if f.reviewed, err = loadPlan(saved); err != nil {
				return err
			}
		}
		return a.change(command, &f, func(ctx context.Context, options engine.Options) (*engine.Change, error) {
			return a.manager.Apply(ctx, name, file, options)
		})
	})
	command.Flags().StringVar(&saved, "plan", "", "go ahead without asking, if the plan is still the one that plan --save wrote to this file")
	f.addRemoval(command)
	f.addBatches(command)
	f.addApply(command)
	return command
}

// addApply adds the flags that plan and apply share.
func (f *changeFlags) addApply(command *cobra.Command) {
	f.addUntested(command)
	addPhaseFlag(command, f)
	command.Flags().BoolVar(&f.AllowDestroy, "allow-destroy", false, "allow removing nodes")
	command.Flags().BoolVar(&f.Abandon, "abandon", false, "call off the rest of an unfinished patch, reboot or restart")
	command.Flags().BoolVar(&f.Overwrite, "overwrite", false, "let the file undo what commands have changed since it was last applied")
}
