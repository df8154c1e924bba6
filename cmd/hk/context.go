package main

import (
	"bufio"
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/contexts"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud/hetzner"
	"github.com/hk/hk/ui"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func (a *app) contextCommand() *cobra.Command {
	return group("context", "Keep Hetzner tokens by name", "  hk context add production\n  hk context use staging",
		a.contextAddCommand(),
		a.contextChangeCommand("use", "Make a context the active one", "Using", contexts.Store.Use),
		a.contextChangeCommand("delete", "Forget a context's token", "Deleted", contexts.Store.Delete),
		a.contextListCommand(), a.contextCurrentCommand())
}

type contextName struct {
	Name string `json:"name"`
}

func (a *app) contextAddCommand() *cobra.Command {
	var token string
	command := &cobra.Command{
		Use:     "add NAME",
		Short:   "Test a token, keep it, and make it the active one",
		Long:    "Test a token, keep it, and make it the active one. hk asks for the token, or reads it from standard input.",
		Example: "  hk context add production\n  pass hetzner | hk context add production",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if token == "" && a.interactive() {
				typed, err := a.askSecret("Hetzner Cloud API token")
				if err != nil {
					return err
				}
				token = string(typed)
			} else if token == "" {
				line, _ := bufio.NewReader(transform.NewReader(a.in, unicode.BOMOverride(transform.Nop))).ReadString('\n')
				token = cmp.Or(line, os.Getenv("HCLOUD_TOKEN"))
			}
			if token = strings.TrimSpace(token); token == "" {
				return provisioner.Refusef("no token was given")
			}
			if err := hetzner.CheckToken(command.Context(), accountFor(provisioner.Token{Secret: token})); err != nil {
				return err
			}
			if err := a.contexts().Add(args[0], token); err != nil {
				return err
			}
			return a.reportLines(contextName{args[0]}, "Using the context "+args[0]+".")
		},
	}
	command.Flags().StringVarP(&token, "token", "t", "", "the token, which other users of this machine can then see")
	return command
}

func (a *app) contextChangeCommand(verb, short, done string, change func(contexts.Store, string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Example: "  hk context " + verb + " staging", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := change(a.contexts(), args[0]); err != nil {
				return err
			}
			return a.reportLines(contextName{args[0]}, done+" the context "+args[0]+".")
		},
	}
}

func (a *app) contextListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the contexts, without their tokens", Example: "  hk context list", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			list, err := a.contexts().List()
			if err != nil {
				return err
			}
			rows := [][]string{{"NAME", "ACTIVE"}}
			for _, entry := range list {
				rows = append(rows, []string{entry.Name, map[bool]string{true: "yes"}[entry.Active]})
			}
			return a.report(append([]contexts.Entry{}, list...), func() error { return ui.Table(a.out, rows) })
		},
	}
}

func (a *app) contextCurrentCommand() *cobra.Command {
	return &cobra.Command{
		Use: "current", Short: "Print the active context's name", Example: "  hk context current", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, name, err := a.contexts().Token(a.setting("context"))
			if err == nil && name == "" {
				err = provisioner.Refusef("no context is active: run hk context add NAME or hk context use NAME")
			}
			if err != nil {
				return err
			}
			return a.reportLines(contextName{name}, name)
		},
	}
}
