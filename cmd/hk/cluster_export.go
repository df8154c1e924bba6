package main

import (
	"github.com/spf13/cobra"
)

func (a *app) exportCommand() *cobra.Command {
	return a.onCluster(&cobra.Command{
		Use:     "export [NAME]",
		Short:   "Print a cluster as a cluster file",
		Example: "  hk cluster export shop > cluster.yaml",
	}, func(command *cobra.Command, name string) error {
		exported, err := a.manager.Export(command.Context(), name)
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
}
