//go:build linux

package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/hk/hk/e2e/lab/network"
)

// A container is an ordinary machine, which shares the kernel of the real one.
type container struct {
	id, hostname string
	slot         network.Slot
	disk         disk
	runc         Runc
	network      *network.Network

	// namespace is that of the current boot.
	namespace *network.Namespace
}

func (c *container) start(ctx context.Context) (process *os.Process, err error) {
	if err := c.disk.mount(); err != nil {
		return nil, err
	}
	if c.namespace, err = c.network.Plug(ctx, c.slot); err != nil {
		return nil, errors.Join(err, c.disk.unmount())
	}
	if process, err = c.runc.run(ctx, c.id, c.disk, containerSpec(c.id, c.hostname, c.disk, c.namespace.Path())); err != nil {
		_, stopErr := c.stopped(ctx)
		return nil, errors.Join(err, stopErr)
	}
	return process, nil
}

func (c *container) stopped(ctx context.Context) (reboot bool, err error) {
	err = errors.Join(c.runc.remove(ctx, c.id), c.network.Unplug(ctx, c.slot, c.namespace), c.disk.unmount())
	return c.disk.takeRebootNote(), err
}

// A socket in state LISTEN on port 22, as /proc/net/tcp shows it.
var sshListener = regexp.MustCompile(`:0016 0+:0000 0A `)

func (c *container) has(_ context.Context, first *os.Process, s service) bool {
	proc := fmt.Sprintf("/proc/%d", first.Pid)
	if s == systemd {
		_, err := os.Stat(proc + "/root/run/systemd/private")
		return err == nil
	}
	sockets, err := os.ReadFile(proc + "/net/tcp")
	_, nologinErr := os.Stat(proc + "/root/run/nologin")
	return err == nil && sshListener.Match(sockets) && nologinErr != nil
}
