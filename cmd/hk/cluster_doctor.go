package main

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

func (a *app) doctorCommand() *cobra.Command {
	var path string
	command := a.onCluster(&cobra.Command{
		Use:     "doctor [NAME]",
		Short:   "Check the mesh, etcd, balancers, DNS, clocks, disks and certificates; exit with 3 on a finding",
		Example: "  hk cluster doctor shop\n  hk cluster doctor shop --bundle shop.tar.gz",
	}, func(command *cobra.Command, name string) error {
		var logs bytes.Buffer
		var bundle io.Writer
		if err := notStdout("bundle", path); err != nil {
			return err
		} else if path != "" {
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				return provisioner.Refusef("%s exists already, or cannot be made", path)
			}
			bundle = &logs
		}
		report, err := a.manager.Doctor(command.Context(), name, bundle)
		if err == nil {
			err = a.report(report, func() error { return ui.Findings(a.out, report) })
		}
		if err == nil && path != "" {
			if err = atomicfile.Write(path, logs.Bytes(), 0o600); err == nil {
				a.say("Wrote " + ui.Clean(path) + ". Secrets are taken out, and names and addresses are not: read it before you share it.")
			}
		}
		if err != nil || report.Healthy {
			return err
		}
		return exitCode(exitAttention)
	})
	command.Flags().StringVar(&path, "bundle", "", "also write redacted logs for a bug report to this .tar.gz file")
	return command
}
