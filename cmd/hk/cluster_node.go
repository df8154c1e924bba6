package main

import (
	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/ops"
)

func (a *app) removeNodeCommand() *cobra.Command {
	var f changeFlags
	var replacement string
	command := a.onNamed(&cobra.Command{
		Use:   "remove-node NAME NODE",
		Short: "Drain a node, and remove it and its server",
		Long: `Drain a node, take it out of Kubernetes, etcd and the mesh, and delete its server
or clean its host. It may be dead. Its etcd member goes to --replacement, else
to a master that has none; if there is none, etcd shrinks to the next odd size.`,
		Example: "  hk cluster remove-node shop shop-worker-02\n  hk cluster remove-node shop shop-master-03 --replacement shop-worker-01",
	}, 2, func(command *cobra.Command, args []string) error {
		return a.request(command, &f, args[0], ops.RemoveNode(args[1], replacement))
	})
	command.Flags().StringVar(&replacement, "replacement", "", "the node that takes over its etcd member")
	f.addRemoval(command)
	return command
}

func (a *app) replaceNodeCommand() *cobra.Command {
	var f changeFlags
	command := a.onNamed(&cobra.Command{
		Use:     "replace-node NAME NODE",
		Short:   "Order a new server in a node's place, and then remove the old one",
		Example: "  hk cluster replace-node shop shop-master-01",
	}, 2, func(command *cobra.Command, args []string) error {
		return a.request(command, &f, args[0], ops.ReplaceNode(args[1]))
	})
	f.addRemoval(command)
	return command
}
