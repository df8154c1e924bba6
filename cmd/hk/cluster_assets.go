package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/inspect"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/ui"
)

func (a *app) assetsCommand() *cobra.Command {
	var f changeFlags
	var architectures []string
	var folder, registry string
	command := a.onFile(&cobra.Command{
		Use:   "assets [NAME]",
		Short: "List the packages, files and images that nodes need, or copy them to a mirror",
		Long: `List the packages, files and images that nodes need, apart from those of addons.

Copies come from upstream, or from the mirrors in your own settings
(HK_MIRRORS_FILES, HK_MIRRORS_IMAGES), never from those in the cluster file.`,
		Example: `  hk cluster assets -f cluster.yaml
  hk cluster assets -f cluster.yaml --copy-files /srv/mirror --copy-images https://registry.example.com`,
	}, func(command *cobra.Command, name string, file *spec.Cluster) error {
		if slices.ContainsFunc(architectures, func(arch string) bool { return arch != "amd64" && arch != "arm64" }) {
			return provisioner.Refusef("--arch takes amd64 and arm64")
		}
		assets, err := a.manager.Assets(name, file, architectures, f.Options)
		if err == nil {
			err = a.copyAssets(command.Context(), assets, folder, registry)
		}
		if err != nil {
			return err
		}
		return a.report(assets, func() error {
			var rows [][]string
			for i, list := range [][]string{assets.Packages, assets.Files, assets.Images} {
				for _, asset := range list {
					rows = append(rows, []string{[]string{"package", "file", "image"}[i], asset})
				}
			}
			return ui.Table(a.out, rows)
		})
	})
	command.Flags().StringSliceVar(&architectures, "arch", nil, "amd64, arm64 or both (default: the cluster's, or amd64 for a file)")
	command.Flags().StringVar(&folder, "copy-files", "", "copy the files into this folder, to be served as mirrors.files")
	command.Flags().StringVar(&registry, "copy-images", "", "push the images to the registry at this URL, to be used as mirrors.images")
	f.addUntested(command)
	return command
}

func (a *app) copyAssets(ctx context.Context, assets inspect.Assets, folder, registry string) error {
	from := a.manager.Defaults.Mirrors
	if folder != "" {
		for _, file := range assets.Releases {
			a.say("copying " + file.URL)
			if err := file.CopyTo(ctx, from.Files, folder); err != nil {
				return err
			}
		}
	}
	if registry != "" {
		for _, image := range assets.Images {
			a.say("copying " + ui.Clean(image))
			if err := release.CopyImage(ctx, image, from.Images, registry); err != nil {
				return err
			}
		}
	}
	return nil
}
