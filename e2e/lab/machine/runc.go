//go:build linux

package machine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"

	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/hk/hk/e2e/lab/command"
)

// Runc runs machines as containers. Its value is the folder of runc's records,
// which outlive a crash of the lab.
type Runc string

func (r Runc) command(ctx context.Context, args ...string) *exec.Cmd {
	return command.New(ctx, "runc", append([]string{"--root", string(r)}, args...)...)
}

// run starts a container and returns its first process, which is a child of
// this one if that is a subreaper.
func (r Runc) run(ctx context.Context, id string, d disk, spec specs.Spec) (*os.Process, error) {
	config, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(d.path("config.json"), config, 0o600); err != nil {
		return nil, err
	}
	// The container inherits this, so it cannot be a pipe that is waited on.
	console, err := os.Create(d.path("console.log"))
	if err != nil {
		return nil, err
	}
	cmd := r.command(ctx, "run", "--detach", "--bundle", d.dir, "--pid-file", d.path("pid"), id)
	cmd.Stdout, cmd.Stderr = console, console
	if err := errors.Join(cmd.Run(), console.Close()); err != nil {
		return nil, fmt.Errorf("runc: %w\n%s", err, consoleTail(d))
	}
	text, err := os.ReadFile(d.path("pid"))
	if err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return nil, err
	}
	return os.FindProcess(pid)
}

func consoleTail(d disk) string {
	output, err := os.ReadFile(d.path("console.log"))
	if err != nil {
		return err.Error()
	}
	return command.Tail(string(output))
}

// remove kills a container, if there is one, and removes its cgroups.
func (r Runc) remove(ctx context.Context, id string) error {
	return command.Run(r.command(ctx, "delete", "--force", id))
}

// RemoveAll removes the containers that a crashed lab left.
func (r Runc) RemoveAll(ctx context.Context) error {
	containers, err := os.ReadDir(string(r))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, container := range containers {
		err = errors.Join(err, r.remove(ctx, container.Name()))
	}
	return err
}

// ExecArgs returns the command line that runs args as root in a container.
func (r Runc) ExecArgs(id string, terminal bool, args []string) []string {
	line := []string{"runc", "--root", string(r), "exec"}
	if terminal {
		line = append(line, "--tty", "--env", "TERM=xterm")
	}
	// By way of env, so that a missing program exits 127 as in a shell.
	return append(append(line, id, "env", "--"), args...)
}
