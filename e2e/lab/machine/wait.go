//go:build linux

package machine

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"time"
)

const bootTimeout = 2 * time.Minute

// A socket in state LISTEN on port 22, as /proc/net/tcp shows it.
var sshListener = regexp.MustCompile(`:0016 0+:0000 0A `)

// AwaitSystemd returns once systemctl works on a machine.
func (f *Fleet) AwaitSystemd(ctx context.Context, name string) error {
	return f.await(ctx, name, "systemd", func(proc string) bool {
		_, err := os.Stat(proc + "/root/run/systemd/private")
		return err == nil
	})
}

// AwaitSSH returns once a machine takes logins. It looks without connecting,
// because sshd holds connections that do not log in against their source.
func (f *Fleet) AwaitSSH(ctx context.Context, name string) error {
	return f.await(ctx, name, "sshd", func(proc string) bool {
		sockets, err := os.ReadFile(proc + "/net/tcp")
		_, nologinErr := os.Stat(proc + "/root/run/nologin")
		return err == nil && sshListener.Match(sockets) && nologinErr != nil
	})
}

func (f *Fleet) await(ctx context.Context, name, what string, ready func(proc string) bool) error {
	m, err := f.find(name)
	if err != nil {
		return err
	}
	b := m.boot.Load()
	if b == nil {
		return fmt.Errorf("machine %s is off: %s", name, consoleTail(disk{dir: f.folder(m)}))
	}
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	for !ready(fmt.Sprintf("/proc/%d", b.init.Pid)) {
		select {
		case <-b.exited:
			return fmt.Errorf("machine %s halted before %s started: %s", name, what, consoleTail(disk{dir: f.folder(m)}))
		case <-ctx.Done():
			return fmt.Errorf("machine %s: wait for %s: %w", name, what, ctx.Err())
		case <-time.After(25 * time.Millisecond):
		}
	}
	return nil
}
