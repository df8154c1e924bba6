package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/ui"
)

func (a *app) statusCommand() *cobra.Command {
	return a.onCluster(&cobra.Command{
		Use:     "status [NAME]",
		Short:   "Show each node's health; exit with 3 if any is not ready",
		Example: "  hk cluster status shop\n  hk cluster status shop -o json",
	}, func(command *cobra.Command, name string) error {
		status, err := a.manager.Status(command.Context(), name)
		if err != nil {
			return err
		}
		ui.Warnings(a.errOut, status.Warnings)
		if err := a.report(status, func() error { return ui.Status(a.out, status) }); err != nil || status.Healthy {
			return err
		}
		return exitCode(exitAttention)
	})
}

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the clusters that are known on this machine",
		Example: "  hk cluster list",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			list, err := a.manager.List()
			if err != nil {
				return err
			}
			return a.report(list, func() error { return ui.Clusters(a.out, list) })
		},
	}
}

type masterIPResult struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

func (a *app) masterIPCommand() *cobra.Command {
	return a.onCluster(&cobra.Command{
		Use:     "master-ip [NAME]",
		Short:   "Print the address of a master that works",
		Example: "  hk cluster master-ip shop",
	}, func(command *cobra.Command, name string) error {
		master, address, err := a.manager.MasterAddress(command.Context(), name)
		if err != nil {
			return err
		}
		return a.reportLines(masterIPResult{master, address}, address)
	})
}
