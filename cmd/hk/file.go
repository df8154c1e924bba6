package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
)

func addFileFlag(command *cobra.Command, path *string) {
	command.Flags().StringVarP(path, "file", "f", "", "a cluster file, or - for standard input")
}

func addPhaseFlag(command *cobra.Command, f *changeFlags) {
	command.Flags().StringVar(&f.Phase, "phase", "", "run only one of: "+strings.Join(plan.Phases(), ", "))
	_ = command.RegisterFlagCompletionFunc("phase", cobra.FixedCompletions(plan.Phases(), cobra.ShellCompDirectiveNoFileComp))
}

func flagNames(command *cobra.Command) []string {
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// readFile loads the cluster file, if there is one, and checks that it is the cluster that was named.
func (a *app) readFile(path string, args []string) (*spec.Cluster, error) {
	if path == "" {
		return nil, nil
	}
	file, err := spec.Load(path, a.in)
	if err != nil {
		return nil, err
	}
	if name := a.given(args); name != "" && name != file.Name {
		return nil, provisioner.Refusef("%s describes the cluster %s, not %s", path, file.Name, name)
	}
	return &file, nil
}

// onFile completes a command that takes [NAME] or -f FILE. The file is nil without that flag.
func (a *app) onFile(command *cobra.Command, do func(command *cobra.Command, name string, file *spec.Cluster) error) *cobra.Command {
	var path string
	addFileFlag(command, &path)
	command.Args, command.ValidArgsFunction = cobra.MaximumNArgs(1), a.completeNames
	command.RunE = func(command *cobra.Command, args []string) error {
		if path == "" && command.Flags().Changed("file") {
			return provisioner.Refusef("--file is empty")
		}
		file, err := a.readFile(path, args)
		if err != nil {
			return err
		}
		if file != nil {
			return do(command, file.Name, file)
		}
		name, err := a.manager.Name(a.given(args))
		if err != nil {
			return err
		}
		return do(command, name, nil)
	}
	return command
}
