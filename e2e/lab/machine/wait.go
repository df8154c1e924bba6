//go:build linux

package machine

import (
	"context"
	"fmt"
	"time"
)

// bootTimeout allows for a VM under emulation.
const bootTimeout = 5 * time.Minute

// A service is something that a boot can be waited for.
type service string

const (
	systemd service = "systemd"
	sshd    service = "sshd"
)

// AwaitSystemd returns once systemctl works on a machine.
func (f *Fleet) AwaitSystemd(ctx context.Context, name string) error {
	return f.await(ctx, name, systemd)
}

// AwaitSSH returns once a machine takes logins. It looks without connecting,
// because sshd holds connections that do not log in against their source.
func (f *Fleet) AwaitSSH(ctx context.Context, name string) error {
	return f.await(ctx, name, sshd)
}

func (f *Fleet) await(ctx context.Context, name string, what service) error {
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
	for !b.has(ctx, b.first, what) {
		select {
		case <-b.exited:
			return fmt.Errorf("machine %s halted before %s started: %s", name, what, consoleTail(disk{dir: f.folder(m)}))
		case <-ctx.Done():
			return fmt.Errorf("machine %s: wait for %s: %w: %s", name, what, ctx.Err(), consoleTail(disk{dir: f.folder(m)}))
		case <-time.After(25 * time.Millisecond):
		}
	}
	return nil
}
