// Command hk builds and runs Kubernetes clusters.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/provisioner"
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
	if code, silent := errors.AsType[exitCode](err); silent || err == nil {
		return int(code)
	}

	failure, ran := errors.AsType[*clustermanager.RunError](err)
	code := exitFailed
	switch {
	case ran && failure.Interrupted:
		code = exitInterrupted
	case ctx.Err() != nil:
		code, err = exitInterrupted, errors.New("interrupted")
	case !a.started:
		code, err = exitRefused, fmt.Errorf("%w\nSee %s --help", err, command.CommandPath())
	case clustermanager.Refused(err):
		code = exitRefused
	}
	ui.Error(a.errOut, err)
	return code
}

func refusef(format string, args ...any) error {
	return provisioner.Refuse(fmt.Errorf(format, args...))
}
