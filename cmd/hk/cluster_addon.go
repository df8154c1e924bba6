package main

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

func (a *app) addonCommand() *cobra.Command {
	var named string
	// The argument is the addon, so the cluster comes from a flag.
	cluster := func(args ...string) (string, error) { return a.manager.Name(cmp.Or(named, a.given(args))) }
	list := &cobra.Command{
		Use: "list [NAME]", Aliases: []string{"ls"}, Short: "List a cluster's addons, and the catalogue", Example: "  hk cluster addon list shop",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeNames,
		RunE: func(command *cobra.Command, args []string) error {
			name, err := cluster(args...)
			if err != nil && cmp.Or(named, a.given(args)) != "" {
				return err
			}
			addons, err := a.manager.Addons(command.Context(), name)
			if err != nil {
				return err
			}
			rows := [][]string{{"ADDON", "NAMESPACE", "STATUS", "VERSION", "TESTED", "ABOUT"}}
			for _, addon := range addons {
				tested := "not run"
				if addon.Tested {
					tested = "in the lab"
				}
				rows = append(rows, []string{addon.Name, addon.Namespace, addon.Status, addon.Version, tested, addon.About})
			}
			return a.report(addons, func() error { return ui.Table(a.out, rows) })
		},
	}

	var f changeFlags
	changing := func(command *cobra.Command, makePlan func(ctx context.Context, name, addon string, options engine.Options) (*engine.Change, error)) *cobra.Command {
		command.Args = cobra.ExactArgs(1)
		command.RunE = func(command *cobra.Command, args []string) error {
			name, err := cluster()
			if err != nil {
				return err
			}
			return a.change(command, &f, func(ctx context.Context, options engine.Options) (*engine.Change, error) {
				return makePlan(ctx, name, args[0], options)
			})
		}
		f.add(command)
		command.Flags().BoolVar(&f.DeleteData, "delete-data", false, "allow deleting the volumes of an addon that goes")
		return command
	}
	var source addonFlags
	install := changing(&cobra.Command{
		Use: "install ADDON", Short: "Install one of the catalogue, a Helm chart or a manifest, or change it",
		Example: `  hk cluster addon install cert-manager
  hk cluster addon install web --repo https://charts.example.com --version 1.2.3 --values web.yaml
  hk cluster addon install quotas --manifest quotas.yaml --cluster shop`,
	}, func(ctx context.Context, name, addon string, options engine.Options) (*engine.Change, error) {
		wanted, err := source.addon(addon)
		if err != nil {
			return nil, err
		}
		return a.manager.Change(ctx, name, ops.InstallAddon(wanted), options)
	})
	source.add(install)
	uninstall := changing(&cobra.Command{Use: "uninstall ADDON", Short: "Remove an addon", Example: "  hk cluster addon uninstall web --cluster shop"},
		func(ctx context.Context, name, addon string, options engine.Options) (*engine.Change, error) {
			return a.manager.Change(ctx, name, ops.UninstallAddon(addon), options)
		})

	command := group("addon", "List, install and uninstall Helm charts and manifests", "  hk cluster addon list shop", list, install, uninstall)
	command.PersistentFlags().StringVarP(&named, "name", "n", "", "the cluster, as hetzner-kube names it")
	_ = command.PersistentFlags().MarkHidden("name")
	return command
}

// addonFlags stand for an entry of addons.
type addonFlags struct {
	spec.Addon
	path, values string
}

func (f *addonFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.Chart.Repository, "repo", "", "the chart's repository, as an https:// or oci:// URL")
	flags.StringVar(&f.Chart.Name, "chart", "", "its name there (default: the addon's)")
	flags.StringVar(&f.Chart.Version, "version", "", "its version")
	flags.StringVar(&f.path, "path", "", "a chart's folder, which later changes read again")
	flags.StringVar(&f.Manifest.FromFile, "manifest", "", "a file of Kubernetes objects, which later changes read again")
	flags.StringVar(&f.values, "values", "", "a YAML file of values, which are stored in the cluster's spec")
	flags.StringVar(&f.SecretValues.FromFile, "secret-values", "", "a YAML file of values, of which only the path is stored")
	flags.StringVar(&f.Namespace, "namespace", "", "where it goes (default: the addon's name)")
	flags.StringSliceVar(&f.Requires, "requires", nil, "the addons that it needs")
	flags.StringVar(&f.Timeout, "timeout", "", "how long it gets to become ready (default 5m)")
}

func (f addonFlags) addon(name string) (_ spec.Addon, err error) {
	for _, path := range []*string{&f.path, &f.Manifest.FromFile, &f.SecretValues.FromFile} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	f.Name, f.Chart.Path = name, spec.Folder(f.path)
	if f.values == "" || err != nil {
		return f.Addon, err
	}
	text, err := spec.Secret{FromFile: f.values}.Read()
	if err == nil {
		err = yaml.UnmarshalStrict(text, &f.Values)
	}
	if err != nil {
		return f.Addon, provisioner.Refusef("--values: %w", err)
	}
	return f.Addon, nil
}
