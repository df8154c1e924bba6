package main

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager"
)

// withServerFlags lets add-worker describe its servers, where it would name their pool.
func (a *app) withServerFlags(command *cobra.Command, add adder) adder {
	var servers clustermanager.Servers
	flags := command.Flags()
	flags.StringVar(&servers.Type, "worker-server-type", "", "")
	flags.Func("cloud-init", "", func(path string) (err error) {
		if path != "" {
			servers.CloudInit, err = filepath.Abs(path)
		}
		return err
	})
	hide(flags, "worker-server-type", "cloud-init")
	addDatacentersFlag(command, func(location string) error {
		servers.Locations = append(servers.Locations, location)
		return nil
	})
	return func(ctx context.Context, name, pool string, count int, options clustermanager.Options) (*clustermanager.Change, error) {
		switch described := slices.ContainsFunc([]string{"worker-server-type", "datacenters", "cloud-init"}, flags.Changed); {
		case described && pool != "":
			return nil, refusef("a pool has its own type, locations and cloud-init: leave out --pool, or those")
		case described || pool == "" && flags.Changed("name"):
			return a.manager.AddServers(ctx, name, servers, count, options)
		}
		return add(ctx, name, pool, count, options)
	}
}

func (a *app) removeWorkerCommand() *cobra.Command {
	return a.workerCommand(&cobra.Command{
		Use:     "remove-worker --name NAME --worker NODE",
		Short:   "An older name for hk cluster remove-node, which takes only workers",
		Example: "  hk cluster remove-worker --name shop --worker shop-worker-02",
	}, "worker", "the node's name", (*changeFlags).addRemoval, (*clustermanager.Manager).RemoveWorker)
}

func (a *app) addExternalCommand() *cobra.Command {
	return a.workerCommand(&cobra.Command{
		Use:     "add-external-worker --name NAME --ip ADDRESS",
		Short:   "Add a machine of your own as a worker, in the pool external",
		Example: "  hk cluster add-external-worker --name shop --ip 192.0.2.10",
	}, "ip", "the machine's address", (*changeFlags).add, (*clustermanager.Manager).AddHost)
}

func (a *app) removeExternalCommand() *cobra.Command {
	return a.workerCommand(&cobra.Command{
		Use:     "remove-external-worker --name NAME --ip ADDRESS",
		Short:   "Drain a worker on a machine of your own, and clean the machine",
		Example: "  hk cluster remove-external-worker --name shop --ip 192.0.2.10",
	}, "ip", "the machine's address", (*changeFlags).addRemoval, (*clustermanager.Manager).RemoveHost)
}

// workerRequest is a Manager's method that takes a cluster and one of its workers.
type workerRequest func(m *clustermanager.Manager, ctx context.Context, name, worker string, options clustermanager.Options) (*clustermanager.Change, error)

// workerCommand completes a command whose worker is given by a flag.
func (a *app) workerCommand(command *cobra.Command, flag, help string, addFlags func(*changeFlags, *cobra.Command), request workerRequest) *cobra.Command {
	var f changeFlags
	worker := command.Flags().StringP(flag, flag[:1], "", help)
	_ = command.MarkFlagRequired(flag)
	a.onCluster(command, func(command *cobra.Command, name string) error {
		if *worker == "" {
			return refusef("--%s is empty", flag)
		}
		return a.change(command, &f, func(ctx context.Context, options clustermanager.Options) (*clustermanager.Change, error) {
			return request(a.manager, ctx, name, *worker, options)
		})
	})
	addNameFlag(command, "n")
	addFlags(&f, command)
	return command
}
