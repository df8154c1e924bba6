package main

import (
	"github.com/spf13/cobra"
)

func (a *app) exportCommand() *cobra.Command {
	var full bool
	command := a.onCluster(&cobra.Command{
		Use:     "export [NAME]",
		Short:   "Print a cluster as a cluster file",
		Example: "  hk cluster export shop > cluster.yaml\n  hk cluster export shop --full",
	}, func(command *cobra.Command, name string) error {
		exported, err := a.manager.Export(command.Context(), name, full)
		if err != nil {
			return err
		}
		return a.report(exported, func() error {
			text, err := exported.YAML()
			if err == nil {
				_, err = a.out.Write(text)
			}
			return err
		})
	})
	command.Flags().BoolVar(&full, "full", false, "also print what hk chose: versions, address ranges, the MTU, and each pool's type, image and locations")
	return command
}
