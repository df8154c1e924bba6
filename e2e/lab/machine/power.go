//go:build linux

package machine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/hk/hk/e2e/lab/network"
)

// A boot is one run of a machine, from power on until its init exits.
type boot struct {
	init      *os.Process
	namespace *network.Namespace
	exited    chan struct{}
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
	if m.disk.image == "" {
		return errors.New("it has no disk yet")
	}
	if err := m.disk.mount(); err != nil {
		return err
	}
	namespace, err := f.Network.Plug(ctx, m.slot)
	if err != nil {
		return errors.Join(err, m.disk.unmount())
	}
	spec := containerSpec(m.container(), hostname(m.name), m.disk, namespace.Path())
	process, err := f.Runc.run(ctx, m.container(), m.disk, spec)
	if err != nil {
		return errors.Join(err, f.dismantle(ctx, m, namespace))
	}
	b := &boot{init: process, namespace: namespace, exited: make(chan struct{})}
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
	// The kernel kills the rest of init's process namespace, pods and all.
	if err := b.init.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-b.exited
	m.boot.Store(nil)
	err := f.dismantle(ctx, m, b.namespace)
	m.disk.takeRebootNote()
	return err
}

func (f *Fleet) dismantle(ctx context.Context, m *machine, namespace *network.Namespace) error {
	return errors.Join(f.Runc.remove(ctx, m.container()), f.Network.Unplug(ctx, m.slot, namespace), m.disk.unmount())
}

// watch plays the firmware: when the system halts by itself, it turns the
// machine off or boots it again.
func (f *Fleet) watch(ctx context.Context, m *machine, b *boot) {
	state, err := b.init.Wait()
	close(b.exited)

	m.mu.Lock()
	defer m.unlock()
	if m.boot.Load() != b {
		return
	}
	m.boot.Store(nil)
	err = errors.Join(err, f.dismantle(ctx, m, b.namespace))
	reboot := m.disk.takeRebootNote()
	if reboot {
		err = errors.Join(err, f.powerOn(ctx, m))
	}
	slog.Info("machine halted", "name", m.name, "init", fmt.Sprint(state), "reboot", reboot, "error", err)
}
