package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
)

func (a *app) connectCommand() *cobra.Command {
	var way ops.Way
	command := a.onFile(&cobra.Command{
		Use:   "connect NAME",
		Short: "Fetch a cluster's state from its masters, with host keys verified",
		Long: `Fetch a cluster's state from its masters. They are found by the cloud's labels,
by the hosts in a cluster file, or by the address of one.`,
		Example: "  hk cluster connect shop\n  hk cluster connect shop --master 192.0.2.11 --user ops --host-key SHA256:...",
	}, func(command *cobra.Command, name string, file *spec.Cluster) error {
		if way.File = file; way.Master.Address == "" && (way.Master != spec.Host{} || way.HostKey != "") {
			return provisioner.Refusef("--user, --port, --bastion and --host-key describe a --master, and there is none")
		}
		if way.HostKey != "" && !strings.HasPrefix(way.HostKey, "SHA256:") {
			return provisioner.Refusef("--host-key takes a fingerprint, which starts with SHA256:")
		}
		summary, err := a.manager.Connect(command.Context(), name, way)
		if err != nil {
			return err
		}
		return a.reportLines(summary, fmt.Sprintf("Connected to %s, with Kubernetes %s. For a kubeconfig:", name, summary.Kubernetes), "  hk cluster kubeconfig "+name)
	})
	command.Args = cobra.ExactArgs(1)
	flags := command.Flags()
	flags.StringVar(&way.Master.Address, "master", "", "the address of one master")
	flags.StringVar(&way.Master.User, "user", "", "who logs in there (default: from ~/.ssh/config, else root)")
	flags.IntVar(&way.Master.Port, "port", 0, "its SSH port")
	flags.StringVar(&way.Master.Bastion, "bastion", "", "the way there, as [user@]host[:port]")
	flags.StringVar(&way.HostKey, "host-key", "", "the fingerprint of its ed25519 host key, unless known_hosts has it")
	return command
}

type forgetResult struct {
	Forgotten string `json:"forgotten"`
}

func (a *app) forgetCommand() *cobra.Command {
	var force bool
	command := a.onNamed(&cobra.Command{
		Use:     "forget NAME",
		Short:   "Drop a cluster's state from this machine, and leave the cluster running",
		Example: "  hk cluster forget shop",
	}, 1, func(_ *cobra.Command, args []string) error {
		if err := a.manager.Forget(args[0], force); err != nil {
			return err
		}
		return a.reportLines(forgetResult{args[0]}, "Forgot "+args[0]+". It is still running, and billed. To get it back:", "  hk cluster connect "+args[0])
	})
	command.Flags().BoolVar(&force, "force", false, "forget it though a change is not finished")
	return command
}
