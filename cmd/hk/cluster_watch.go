package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager/daemon"
	"github.com/hk/hk/ui"

	"k8s.io/apimachinery/pkg/util/wait"
)

func (a *app) watchCommand() *cobra.Command {
	return a.onCluster(&cobra.Command{
		Use:   "watch [NAME]",
		Short: "Show a live dashboard of nodes, etcd, the mesh, certificates, backups, cost and events",
		Long: `Show a live dashboard. It attaches to the daemon, and without one looks for
itself and changes nothing. Without a terminal, it prints one view.`,
		Example: "  hk cluster watch shop",
	}, func(command *cobra.Command, name string) error {
		ctx, cancel := context.WithCancel(command.Context())
		var looking sync.WaitGroup
		defer looking.Wait()
		defer cancel()
		source := a.attach(ctx, name)
		if _, err := source.Report(); err != nil {
			own := daemon.New(*a.manager, daemon.Config{Cluster: name, DryRun: true, Interval: 3 * time.Second, CloudEvery: 100, Log: slog.New(slog.DiscardHandler)})
			looking.Go(func() { own.Run(ctx) })
			source = ui.Source{
				Report:  func() (daemon.Report, error) { return append(own.Reports(), daemon.Report{})[0], nil },
				Refresh: func() { _ = own.Reconcile(name) },
			}
		}
		// The first look may ask for a passphrase, or fail, so the screen waits for it.
		report, err := firstReport(ctx, source)
		switch {
		case err != nil:
			return err
		case a.wantsJSON() || !isTerminal(a.in) || !isTerminal(a.out) || os.Getenv("TERM") == "dumb":
			return a.report(report, func() error { return ui.Snapshot(a.out, report, source.Attached) })
		}
		return ui.Watch(ctx, source, a.in, a.out)
	})
}

func (a *app) attach(ctx context.Context, name string) ui.Source {
	return ui.Source{
		Attached: true,
		Refresh:  func() { _, _ = a.daemonClient().Order(ctx, "reconcile", name) },
		Report: func() (daemon.Report, error) {
			status, err := a.daemonClient().Status(ctx, name)
			return append(status.Clusters, daemon.Report{})[0], err
		},
	}
}

func firstReport(ctx context.Context, source ui.Source) (report daemon.Report, err error) {
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		if report, err = source.Report(); err == nil && report.Status == nil && len(report.Notices) > 0 {
			err = errors.New(strings.Join(report.Notices, "\n"))
		}
		return report.Status != nil, err
	})
	return report, err
}
