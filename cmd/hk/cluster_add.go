package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
)

func (a *app) addWorkerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "add-worker [NAME]",
		Short:   "Add workers",
		Long:    "Add workers. If the run stops, the same command finishes it, and adds no more.",
		Example: "  hk cluster add-worker shop\n  hk cluster add-worker shop --nodes 3 --pool big",
	}
	return a.addCommand(a.withServerFlags(command, a.adding(spec.Worker)), "how many (default 1)", command)
}

func (a *app) addMasterCommand() *cobra.Command {
	return a.addCommand(a.adding(spec.Master), "how many (default 1, or 2 where a lone master holds etcd)", &cobra.Command{
		Use:     "add-master [NAME]",
		Short:   "Add masters, and etcd members with them where masters hold etcd",
		Example: "  hk cluster add-master shop",
	})
}

// adder plans more nodes.
type adder func(ctx context.Context, name, pool string, count int, options engine.Options) (*engine.Change, error)

func (a *app) adding(role spec.Role) adder {
	return func(ctx context.Context, name, pool string, count int, options engine.Options) (*engine.Change, error) {
		return a.manager.Change(ctx, name, ops.Add(role, pool, count), options)
	}
}

func (a *app) addCommand(add adder, countHelp string, command *cobra.Command) *cobra.Command {
	var f changeFlags
	var count int
	var pool string
	a.onCluster(command, func(command *cobra.Command, name string) error {
		if command.Flags().Changed("nodes") && (count < 1 || count > 1000) {
			return provisioner.Refusef("--nodes must be from 1 to 1,000")
		}
		return a.change(command, &f, func(ctx context.Context, options engine.Options) (*engine.Change, error) {
			return add(ctx, name, pool, count, options)
		})
	})
	command.Flags().IntVarP(&count, "nodes", "n", 0, countHelp)
	command.Flags().StringVar(&pool, "pool", "", "the pool, where several have the role")
	f.add(command)
	return command
}
