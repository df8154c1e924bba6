//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

const shutdownGrace = time.Minute

// Down ends the lab, or clears up after one that crashed. The cache stays.
func Down(ctx context.Context) error {
	return exclusively(ctx, func() error {
		err := stopServer(ctx, syscall.SIGTERM)
		if errors.Is(err, context.DeadlineExceeded) {
			err = stopServer(ctx, syscall.SIGKILL)
		}
		if err != nil {
			return fmt.Errorf("stop the lab: %w", err)
		}
		return sweep(ctx)
	})
}

func stopServer(ctx context.Context, signal syscall.Signal) error {
	pid, err := serverPID()
	if err != nil || pid == 0 {
		return err
	}
	if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	for {
		if pid, err := serverPID(); err != nil || pid == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// sweep removes what can outlive the background process. Namespaces and mounts
// are not among that: they go with the last process that holds them.
func sweep(ctx context.Context) error {
	if err := runc.RemoveAll(ctx); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(diskDir), os.RemoveAll(runDir))
}
