//go:build linux

package network

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/vishvananda/netns"

	"github.com/hk/hk/e2e/lab/command"
)

// A Namespace is a network namespace that is held by an open file and not by a
// mount, so that it cannot outlive the processes that use it.
type Namespace struct {
	handle netns.NsHandle
}

func newNamespace() (*Namespace, error) {
	var n Namespace
	err := borrowThread(func() (err error) {
		n.handle, err = netns.New()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	return &n, nil
}

// Path is where other processes can open the namespace, until Close.
func (n *Namespace) Path() string {
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.handle)
}

// Do calls f inside the namespace. Sockets that f opens and programs that it
// starts stay there; goroutines that it starts are outside.
func (n *Namespace) Do(f func() error) error {
	return borrowThread(func() error {
		if err := netns.Set(n.handle); err != nil {
			return err
		}
		return f()
	})
}

// Close lets go of the namespace.
func (n *Namespace) Close() error { return n.handle.Close() }

// ip runs ip(8) commands, one a line.
func (n *Namespace) ip(ctx context.Context, commands string) error {
	return n.Do(func() error { return command.Feed(ctx, commands, "ip", "-batch", "-") })
}

// sysctl sets values under /proc/sys/net, which belong to this namespace alone.
func (n *Namespace) sysctl(values map[string]string) error {
	return n.Do(func() error {
		for name, value := range values {
			if err := os.WriteFile("/proc/sys/net/"+name, []byte(value), 0o644); err != nil {
				return err
			}
		}
		return nil
	})
}

// borrowThread calls f, which may move its thread to another network namespace,
// and moves the thread back. A thread that cannot return is not used again.
func borrowThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err != nil {
			done <- err
			return
		}
		err = f()
		returnErr := netns.Set(home)
		if returnErr == nil {
			runtime.UnlockOSThread()
		}
		done <- errors.Join(err, returnErr, home.Close())
	}()
	return <-done
}
