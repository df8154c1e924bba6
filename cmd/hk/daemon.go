package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/daemon"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/ui"
)

func (a *app) daemonCommand() *cobra.Command {
	config := daemon.Config{CloudEvery: 5}
	var listen string
	command := group("daemon", "Keep clusters healthy, until stopped",
		"  hk daemon\n  hk daemon -f cluster.yaml --listen 127.0.0.1:9180\n  hk daemon status",
		a.daemonOrder("status", "Show what the daemon knows and does"),
		a.daemonOrder("reconcile", "Have the daemon look now, and try again what failed"),
		a.daemonOrder("pause", "Have the daemon begin no change, also after a restart"),
		a.daemonOrder("resume", "End a pause"),
		a.daemonEventsCommand())
	command.Long = `Keep every cluster that is known here healthy, or the one in a file.

The daemon repairs drift that needs no restart, renews certificates, reboots and
replaces dead nodes in pools with autoRepair, and grows and shrinks pools with
autoscale. It reports all else.`
	command.RunE = func(command *cobra.Command, _ []string) error {
		a.started = true
		if config.Interval <= 0 {
			return provisioner.Refusef("--interval must be above zero")
		}
		if config.File == "-" || config.File == "" && command.Flags().Changed("file") {
			return provisioner.Refusef("the daemon reads its file again and again, so --file must be a path")
		}
		if file, err := a.readFile(config.File, nil); err != nil {
			return err
		} else if file != nil {
			config.Cluster = file.Name
		}
		if config.Webhook = a.setting("webhook"); config.Webhook != "" {
			if err := daemon.CheckWebhook(config.Webhook); err != nil {
				return provisioner.Refuse(err)
			}
		}
		config.Log = a.logger()
		// Nobody is there to be asked.
		a.manager.Keys.Passphrase = nil
		return daemon.New(*a.manager, config).Serve(command.Context(), listen)
	}
	flags := command.Flags()
	flags.StringVarP(&config.File, "file", "f", "", "keep only this file's cluster, and apply the file when it changes")
	flags.DurationVar(&config.Interval, "interval", daemon.DefaultInterval, "the time between two looks at a cluster")
	flags.StringVar(&listen, "listen", "", "also serve /metrics and /healthz at this HOST:PORT")
	flags.BoolVar(&config.DryRun, "dry-run", false, "report what is due, and change nothing")
	flags.String("webhook", "", "post events to this URL (HK_WEBHOOK, which others cannot see in ps)")
	flags.String("ssh-private-key", "", "the SSH key's path (HK_SSH_PRIVATE_KEY)")
	return command
}

func (a *app) logger() *slog.Logger {
	options := &slog.HandlerOptions{}
	if a.settings.GetBool("verbose") {
		options.Level = slog.LevelDebug
	}
	if a.wantsJSON() {
		return slog.New(slog.NewJSONHandler(a.errOut, options))
	}
	return slog.New(slog.NewTextHandler(a.errOut, options))
}

func (a *app) daemonClient() daemon.Client { return daemon.Client{Home: a.manager.Store.Home} }

// onDaemon completes a command that is about one cluster or, with no NAME, about all.
func (a *app) onDaemon(verb, short string, do func(command *cobra.Command, name string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " [NAME]", Short: short, Example: fmt.Sprintf("  hk daemon %s\n  hk daemon %[1]s shop", verb),
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeNames,
		RunE: func(command *cobra.Command, args []string) error { return do(command, append(args, "")[0]) },
	}
}

func (a *app) daemonOrder(verb, short string) *cobra.Command {
	return a.onDaemon(verb, short, func(command *cobra.Command, name string) (err error) {
		var status daemon.Status
		if verb == "status" {
			status, err = a.daemonClient().Status(command.Context(), name)
		} else {
			status, err = a.daemonClient().Order(command.Context(), verb, name)
		}
		if err != nil {
			return err
		}
		return a.report(status, func() error { return ui.Daemon(a.out, status, time.Now()) })
	})
}

func (a *app) daemonEventsCommand() *cobra.Command {
	return a.onDaemon("events", "Follow what the daemon sees and does", func(command *cobra.Command, name string) error {
		return a.daemonClient().Events(command.Context(), name, func(e daemon.Event) {
			if a.wantsJSON() {
				_ = json.NewEncoder(a.out).Encode(e)
			} else {
				_, _ = fmt.Fprintln(a.out, ui.DaemonEvent(e))
			}
		})
	})
}
