package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/access"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

func (a *app) sshCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "ssh NAME NODE [-- COMMAND...]",
		Short:             "Log in to a node, with its host key verified",
		Example:           "  hk cluster ssh shop shop-master-01\n  hk cluster ssh shop shop-worker-01 -- journalctl -u kubelet",
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: a.completeNames,
		RunE: func(command *cobra.Command, args []string) error {
			name, err := a.manager.Name(args[0])
			if err != nil {
				return err
			}
			code, err := a.manager.Shell(command.Context(), name, args[1], args[2:], a.in, a.out, a.errOut)
			if err != nil {
				return err
			}
			return exitCode(code)
		},
	}
}

func (a *app) execCommand() *cobra.Command {
	var selector string
	command := &cobra.Command{
		Use:   "exec [NAME] [-l SELECTOR] -- COMMAND...",
		Short: "Run a command as root on nodes, all at once",
		Long: `Run a command as root on nodes, all at once. One word is read by bash, and several
are passed as they are. The exit code is 1 if it fails on any node.`,
		Example:           "  hk cluster exec shop -- uptime\n  hk cluster exec shop -l role=worker -- 'df -h | grep /var'",
		ValidArgsFunction: a.completeNames,
		RunE: func(command *cobra.Command, args []string) error {
			dash := command.ArgsLenAtDash()
			if dash < 0 || dash > 1 || dash == len(args) {
				return provisioner.Refusef("write the command after --, as in: hk cluster exec NAME -- uptime")
			}
			name, err := a.manager.Name(a.given(args[:dash]))
			if err != nil {
				return err
			}
			results, err := a.manager.Exec(command.Context(), name, selector, args[dash:])
			if err == nil {
				err = a.report(results, func() error { return ui.Results(a.out, a.errOut, results) })
			}
			if err == nil && slices.ContainsFunc(results, func(r access.Result) bool { return r.ExitCode != 0 }) {
				return exitCode(exitFailed)
			}
			return err
		},
	}
	addSelectorFlag(command, &selector)
	return command
}
