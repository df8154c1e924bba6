//go:build linux

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hk/hk/e2e/lab"
	"github.com/hk/hk/e2e/lab/machine"
	"github.com/hk/hk/e2e/lab/nodeimage"
)

func machineCreateCommand() *cobra.Command {
	var image string
	var vm bool
	var cpus int
	var keyFiles []string
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a bare host outside the cloud API, and print its address",
		Example: "  hk-lab machine create rack-1 --authorize ~/.ssh/id_ed25519.pub",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keys, err := lab.ReadPublicKeys(keyFiles)
			if err != nil {
				return err
			}
			info, err := lab.NewClient().Create(cmd.Context(), machine.Config{Name: args[0], Image: image, AuthorizedKeys: keys, VM: vm, CPUs: cpus})
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), info.Address)
			return err
		},
	}
	cmd.Flags().StringArrayVar(&keyFiles, "authorize", nil, "public key `file` that may log in as root (repeatable)")
	cmd.Flags().StringVar(&image, "image", nodeimage.Default, "debian-13 or debian-12")
	cmd.Flags().BoolVar(&vm, "vm", false, "give it a kernel of its own, under QEMU")
	cmd.Flags().IntVar(&cpus, "cpus", 0, "the least number of a VM's processors; an emulated one is fastest with 1, and a master needs 2")
	return cmd
}
