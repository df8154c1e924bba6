package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

type validateResult struct {
	Cluster  string   `json:"cluster"`
	Warnings []string `json:"warnings"`
}

func (a *app) validateCommand() *cobra.Command {
	var path string
	var f changeFlags
	command := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check a cluster file, without credentials and without the network",
		Long: `Check a cluster file's keys, values, topology and versions. It asks no cloud and no
node, so only plan can tell whether a server type exists or a change is allowed.`,
		Example: "  hk cluster validate -f cluster.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if path == "" {
				return provisioner.Refusef("name the cluster file with -f")
			}
			file, err := spec.LoadOffline(path, a.in)
			if err != nil {
				return err
			}
			warnings, err := a.manager.Validate(file, f.UntestedVersion)
			if err != nil {
				return err
			}
			ui.Warnings(a.errOut, warnings)
			return a.reportLines(validateResult{file.Name, warnings}, "The file for "+file.Name+" is valid.")
		},
	}
	addFileFlag(command, &path)
	f.addUntested(command)
	return command
}
