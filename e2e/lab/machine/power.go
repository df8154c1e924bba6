//go:build linux

package machine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
)

// A boot is one run of a machine, from power on until its first process exits.
type boot struct {
	platform
	first  *os.Process
	exited chan struct{}
}

// Start powers a machine on, unless it is on.
func (f *Fleet) Start(ctx context.Context, name string) error {
	return f.operate(ctx, name, f.powerOn)
}

// Stop is a power loss: every process dies at once, and the disk is kept.
func (f *Fleet) Stop(ctx context.Context, name string) error {
	return f.operate(ctx, name, f.powerOff)
}

// Reboot is a power loss followed by a boot.
func (f *Fleet) Reboot(ctx context.Context, name string) error {
	return f.operate(ctx, name, func(ctx context.Context, m *machine) error {
		if err := f.powerOff(ctx, m); err != nil {
			return err
		}
		return f.powerOn(ctx, m)
	})
}

func (f *Fleet) powerOn(ctx context.Context, m *machine) error {
	if m.boot.Load() != nil {
		return nil
	}
	if m.platform == nil {
		return errors.New("it has no disk yet")
	}
	process, err := m.platform.start(ctx)
	if err != nil {
		return err
	}
	b := &boot{platform: m.platform, first: process, exited: make(chan struct{})}
	m.boot.Store(b)
	m.on.Store(true)
	go f.watch(ctx, m, b)
	return nil
}

func (f *Fleet) powerOff(ctx context.Context, m *machine) error {
	b := m.boot.Load()
	if b == nil {
		return nil
	}
	// The kernel kills the rest of a container's process namespace, pods and all.
	if err := b.first.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-b.exited
	m.boot.Store(nil)
	_, err := b.stopped(ctx)
	return err
}

// watch plays the firmware: when the system halts by itself, it turns the
// machine off or boots it again.
func (f *Fleet) watch(ctx context.Context, m *machine, b *boot) {
	state, err := b.first.Wait()
	close(b.exited)

	m.mu.Lock()
	defer m.unlock()
	if m.boot.Load() != b {
		return
	}
	m.boot.Store(nil)
	reboot, stopErr := b.stopped(ctx)
	if err = errors.Join(err, stopErr); reboot {
		err = errors.Join(err, f.powerOn(ctx, m))
	}
	slog.Info("machine halted", "name", m.name, "init", fmt.Sprint(state), "reboot", reboot, "error", err)
}
