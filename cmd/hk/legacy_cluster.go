package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/provisioner"
)

func (a *app) oldCreate(command *cobra.Command) {
	flags := command.Flags()
	addNameFlag(command, "n")
	alias(flags, "ha-enabled", "", "ha")
	alias(flags, "node-cidr", "", "mesh-cidr")
	addDatacentersFlag(command, func(location string) error { return flags.Set("locations", location) })
	keyName := flags.StringP("ssh-key", "k", "", "log in with this key of hk ssh-key list")
	before(command, func([]string) error {
		if !flags.Changed("ssh-key") {
			return nil
		}
		if flags.Changed("ssh-private-key") {
			return provisioner.Refusef("--ssh-key and --ssh-private-key each name a key: leave one out")
		}
		key, err := a.contexts().Key(*keyName)
		a.manager.Keys.Path = key.PrivatePath
		return err
	})
}

// oldKubeconfig has -f and -b merge, which always keeps a copy of the file as it was.
func oldKubeconfig(command *cobra.Command) {
	flags := command.Flags()
	force, backup := flags.BoolP("force", "f", false, ""), flags.BoolP("backup", "b", false, "")
	hide(flags, "force", "backup")
	before(command, func([]string) error {
		if !*force && !*backup || flags.Changed("out") {
			return nil
		}
		return flags.Set("merge", "true") // --print outranks it
	})
}

func (a *app) etcdCommand() *cobra.Command {
	backup, restore := a.backupCreateCommand(), a.restoreCommand()
	backup.Use, backup.Example = "backup NAME", "  hk cluster etcd backup shop --snapshot-name before-upgrade"
	a.addSnapshotFlags(backup, "out")
	restore.Use, restore.Example = "restore NAME --snapshot-name BACKUP", "  hk cluster etcd restore shop --snapshot-name before-upgrade"
	before(restore, func([]string) error {
		if !restore.Flags().Changed("from") {
			return provisioner.Refusef("name the backup with --snapshot-name: hk cluster backup list shows those that there are")
		}
		return nil
	})
	a.addSnapshotFlags(restore, "from")
	return group("etcd", "Older names for hk cluster backup create and restore", backup.Example, backup, restore)
}

// addSnapshotFlags has --snapshot-name fill in the flag that takes a backup's place.
func (a *app) addSnapshotFlags(command *cobra.Command, placeFlag string) {
	flags := command.Flags()
	snapshot := flags.StringP("snapshot-name", "n", "", "the backup's name in $HK_HOME/backups/NAME/")
	command.MarkFlagsMutuallyExclusive("snapshot-name", placeFlag)
	ignore(command, "skip-distribution", "s")
	before(command, func(args []string) error {
		if *snapshot == "" {
			return nil
		}
		name, err := a.manager.Name(a.given(args))
		if err != nil {
			return err
		}
		place, err := a.manager.NamedBackup(name, *snapshot)
		if err != nil {
			return err
		}
		return flags.Set(placeFlag, place)
	})
}

func (a *app) phaseCommand() *cobra.Command {
	command := group("phase", "Older names for hk cluster apply --phase and hk cluster restart", "  hk cluster phase provision shop",
		a.oldPhase("provision", "Install packages and release files", plan.Provision),
		a.oldPhase("network-setup", "Join the nodes in the mesh", plan.Network),
		a.oldPhase("etcd", "Start etcd", plan.Etcd),
		a.oldPhase("install-masters", "Start the control planes", plan.Masters),
		a.oldPhase("setup-ha", "Start each node's API balancer", plan.Balancer),
		// hetzner-kube has no phase for the addons, and its users expect a cluster that works by now.
		a.oldPhase("install-workers", "Join the workers, and start kube-proxy and CoreDNS", plan.Workers, plan.AddonsPhase),
		a.restartCommand())
	for _, phase := range command.Commands() {
		phase.Example = "  hk cluster phase " + phase.Name() + " shop"
		ignore(phase, "keep-data", "k")
		ignore(phase, "keep-ca", "c")
		ignore(phase, "keep-all-certs", "a")
	}
	return command
}

func (a *app) oldPhase(old, short string, phases ...string) *cobra.Command {
	var f changeFlags
	command := a.onCluster(&cobra.Command{Use: old + " NAME", Short: short}, func(command *cobra.Command, name string) error {
		for _, phase := range phases {
			f.Phase = phase
			err := a.change(command, &f, func(ctx context.Context, options engine.Options) (*engine.Change, error) {
				return a.manager.Apply(ctx, name, nil, options)
			})
			// A phase cannot be planned before the one ahead of it has run.
			if err != nil || f.DryRun {
				return err
			}
		}
		return nil
	})
	f.addRemoval(command)
	f.addBatches(command)
	return command
}
