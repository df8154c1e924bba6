package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hk/hk/provisioner"
)

// withOldSpellings makes hetzner-kube's command lines work. docs/migrating.md lists them.
func (a *app) withOldSpellings(root *cobra.Command) *cobra.Command {
	find := func(path ...string) *cobra.Command {
		command, _, _ := root.Find(path)
		return command
	}
	alias(root.PersistentFlags(), "debug", "d", "verbose")
	find("version").Aliases = []string{"v"}
	a.oldCreate(find("cluster", "create"))
	oldKubeconfig(find("cluster", "kubeconfig"))
	addNameFlag(find("cluster", "add-worker"), "") // -n is --nodes
	for _, command := range []*cobra.Command{a.removeWorkerCommand(), a.addExternalCommand(), a.removeExternalCommand(), a.etcdCommand(), a.phaseCommand()} {
		command.Hidden = true
		find("cluster").AddCommand(command)
	}
	root.AddCommand(a.sshKeyCommand())
	return root
}

func hide(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Hidden = true
	}
}

// alias adds a hidden flag that sets another, which then counts as given.
func alias(flags *pflag.FlagSet, name, shorthand, target string) {
	flags.FuncP(name, shorthand, "", func(value string) error { return flags.Set(target, value) })
	flags.Lookup(name).NoOptDefVal = flags.Lookup(target).NoOptDefVal
	hide(flags, name)
}

// ignore accepts a switch that hk has no use for.
func ignore(command *cobra.Command, name, shorthand string) {
	command.Flags().BoolP(name, shorthand, false, "")
	hide(command.Flags(), name)
}

// before has a command do something first, once its settings have been read.
func before(command *cobra.Command, first func(args []string) error) {
	then := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := first(args); err != nil {
			return err
		}
		return then(command, args)
	}
}

// addNameFlag lets --name stand for a command's only argument.
func addNameFlag(command *cobra.Command, shorthand string) {
	name, then := command.Flags().StringP("name", shorthand, "", ""), command.RunE
	hide(command.Flags(), "name")
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case !command.Flags().Changed("name"):
			return then(command, args)
		case *name == "":
			return provisioner.Refusef("--name is empty")
		case len(args) > 0 && args[0] != *name:
			return provisioner.Refusef("both %s and --name %s were given: leave one out", args[0], *name)
		}
		return then(command, []string{*name})
	}
}

var datacenterSuffix = regexp.MustCompile(`-dc\d+$`)

// addDatacentersFlag calls add once for each location of the datacenters that are given.
func addDatacentersFlag(command *cobra.Command, add func(location string) error) {
	var seen []string
	command.Flags().Func("datacenters", "", func(list string) error {
		for datacenter := range strings.SplitSeq(list, ",") {
			location := datacenterSuffix.ReplaceAllString(strings.TrimSpace(datacenter), "")
			if location == "" || slices.Contains(seen, location) {
				continue
			}
			seen = append(seen, location)
			if err := add(location); err != nil {
				return err
			}
		}
		return nil
	})
	hide(command.Flags(), "datacenters")
}
