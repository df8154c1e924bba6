package main

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/provisioner"
)

// withServerFlags lets add-worker describe its servers, where it would name their pool.
func (a *app) withServerFlags(command *cobra.Command, add adder) adder {
	var servers ops.Servers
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
	return func(ctx context.Context, name, pool string, count int, options engine.Options) (*engine.Change, error) {
		switch described := slices.ContainsFunc([]string{"worker-server-type", "datacenters", "cloud-init"}, flags.Changed); {
		case described && pool != "":
			return nil, provisioner.Refusef("a pool has its own type, locations and cloud-init: leave out --pool, or those")
		case described || pool == "" && flags.Changed("name"):
			return a.manager.Change(ctx, name, ops.AddServers(servers, count), options)
		}
		return add(ctx, name, pool, count, options)
	}
}

func (a *app) removeWorkerCommand() *cobra.Command {
	return a.workerCommand(&cobra.Command{
		Use:     "remove-worker --name NAME --worker NODE",
		Short:   "An older name for hk cluster remove-node, which takes only workers",
		Example: "  hk cluster remove-worker --name shop --worker shop-worker-02",
	}, "worker", "the node's name", (*changeFlags).addRemoval, ops.RemoveWorker)
}

func (a *app) addExternalCommand() *cobra.Command {
	return a.workerCommand(&cobra.Command{
		Use:     "add-external-worker --name NAME --ip ADDRESS",
		Short:   "Add a machine of your own as a worker, in the pool external",
		Example: "  hk cluster add-external-worker --name shop --ip 192.0.2.10",
	}, "ip", "the machine's address", (*changeFlags).add, ops.AddHost)
}

func (a *app) removeExternalCommand() *cobra.Command {
	return a.workerCommand(&cobra.Command{
		Use:     "remove-external-worker --name NAME --ip ADDRESS",
		Short:   "Drain a worker on a machine of your own, and clean the machine",
		Example: "  hk cluster remove-external-worker --name shop --ip 192.0.2.10",
	}, "ip", "the machine's address", (*changeFlags).addRemoval, ops.RemoveHost)
}

// workerCommand completes a command whose worker is given by a flag.
func (a *app) workerCommand(command *cobra.Command, flag, help string, addFlags func(*changeFlags, *cobra.Command), request func(worker string) engine.Request) *cobra.Command {
	var f changeFlags
	worker := command.Flags().StringP(flag, flag[:1], "", help)
	_ = command.MarkFlagRequired(flag)
	a.onCluster(command, func(command *cobra.Command, name string) error {
		if *worker == "" {
			return provisioner.Refusef("--%s is empty", flag)
		}
		return a.request(command, &f, name, request(*worker))
	})
	addNameFlag(command, "n")
	addFlags(&f, command)
	return command
}
