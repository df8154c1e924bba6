//go:build linux

// Package command runs the programs that the lab is made with, and reports
// their output when they fail.
package command

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const linesReported = 20

// New returns a command that is asked to end when ctx does, or when this
// process dies, so that a crash of the lab leaves no build running.
func New(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Run runs cmd. Its error holds the command line and the end of the output.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// Output is like Run, and also returns what cmd wrote to stdout.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, Tail(stdout.String()+stderr.String()))
	}
	return stdout.String(), nil
}

// Feed runs a program with input on its stdin.
func Feed(ctx context.Context, input, name string, args ...string) error {
	cmd := New(ctx, name, args...)
	cmd.Stdin = strings.NewReader(input)
	return Run(cmd)
}

// Tail returns as much of the end of output as belongs in an error.
func Tail(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-linesReported):], "\n")
}
