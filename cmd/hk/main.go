// Command hk builds and runs Kubernetes clusters.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/ui"
	"github.com/hk/hk/ui/noquery"
)

// The exit codes.
const (
	exitFailed      = 1
	exitRefused     = 2
	exitAttention   = 3
	exitInterrupted = 130
)

// exitCode ends a command that has already said what there is to say.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

func main() {
	noquery.Restore()
	clustermanager.SpareMemory()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, &app{in: os.Stdin, out: os.Stdout, errOut: os.Stderr}, os.Args[1:]))
}

func run(ctx context.Context, a *app, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if a.settings == nil { // the command line was refused, and may still ask for JSON
		_ = a.readSettings(command)
	}
	code, err := a.explain(ctx, command, err)
	if unprinted := a.printResult(code, err); err == nil && unprinted != nil {
		code, err = exitFailed, unprinted
	}
	if err != nil {
		ui.Error(a.errOut, err)
	}
	return code
}

// explain returns the exit code for a command's error, and what is left to say.
func (a *app) explain(ctx context.Context, command *cobra.Command, err error) (int, error) {
	if code, silent := errors.AsType[exitCode](err); silent || err == nil {
		return int(code), nil
	}
	switch failure, ran := errors.AsType[*engine.RunError](err); {
	case ran && failure.Interrupted:
		return exitInterrupted, err
	case ctx.Err() != nil:
		return exitInterrupted, errors.New("interrupted")
	case !a.started:
		return exitRefused, fmt.Errorf("%w\nSee %s --help", err, command.CommandPath())
	case clustermanager.Refused(err):
		return exitRefused, err
	}
	return exitFailed, err
}
