package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/terraform"
)

func (a *app) planCommand() *cobra.Command {
	var f changeFlags
	var exitWithCode bool
	var target, out, save string
	command := a.onFile(&cobra.Command{
		Use:     "plan [NAME]",
		Short:   "Show what apply would do, and change nothing",
		Example: "  hk cluster plan -f cluster.yaml\n  hk cluster plan shop --exit-code\n  hk cluster plan -f cluster.yaml --save plan.json\n  hk cluster plan -f cluster.yaml --target terraform --out infra",
	}, func(command *cobra.Command, name string, file *spec.Cluster) error {
		switch {
		case target == "terraform" && out != "" && f.Phase == "" && !exitWithCode && save == "":
			return a.writeTerraform(command.Context(), name, file, f.Options, out)
		case target != "" || out != "":
			return provisioner.Refusef("the only --target is terraform. It needs --out, and takes none of --phase, --save and --exit-code")
		case save == "" && command.Flags().Changed("save"):
			return provisioner.Refusef("--save is empty")
		}
		f.DryRun = true
		change, err := a.manager.Apply(command.Context(), name, file, f.Options)
		if err != nil {
			return err
		}
		defer change.Close()
		preview := change.Preview(command.Context())
		if err := savePlan(save, preview); err != nil {
			return err
		}
		if err := a.showPlan(preview); err != nil || !preview.Changed || !exitWithCode {
			return err
		}
		return exitCode(exitAttention)
	})
	command.Flags().BoolVar(&exitWithCode, "exit-code", false, "exit with 3 if there are changes")
	command.Flags().StringVar(&target, "target", "", "terraform writes the cloud's resources as HCL, in place of the plan")
	command.Flags().StringVar(&out, "out", "", "the folder for that, or - to print it")
	command.Flags().StringVar(&save, "save", "", "also save the plan to this file, for apply --plan")
	f.addApply(command)
	f.addOlderHK(command)
	return command
}

type terraformResult struct {
	Path string `json:"path"`
	// Module is the HCL itself, with --out -.
	Module string `json:"module,omitempty"`
}

func (a *app) writeTerraform(ctx context.Context, name string, file *spec.Cluster, options engine.Options, folder string) error {
	path := filepath.Join(folder, "hk.tf")
	if old, err := os.ReadFile(path); err == nil && !bytes.Contains(old, []byte(strings.TrimSpace(terraform.Header))) {
		return provisioner.Refusef("hk did not write %s: move it away, or choose another folder", path)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return provisioner.Refuse(err)
	}
	module, err := a.manager.Terraform(ctx, name, file, options)
	if err != nil {
		return err
	}
	if folder == "-" {
		return a.reportLines(terraformResult{folder, string(module)}, strings.TrimSuffix(string(module), "\n"))
	}
	if err := errors.Join(os.MkdirAll(folder, 0o755), atomicfile.Write(path, module, 0o644)); err != nil {
		return err
	}
	next := "Apply it with Terraform, and then run hk."
	if file != nil && !file.IsExternal() {
		next = "Put infrastructure: external in the cluster file, or hk makes servers of its own. " + next
	}
	return a.reportLines(terraformResult{Path: path}, "Wrote "+path+". "+next)
}
