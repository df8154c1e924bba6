package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/hk/hk/provisioner"
)

// maxSocketPath is what every system allows.
const maxSocketPath = 103

// Socket returns where the daemon of a home folder listens.
func Socket(home string) string { return filepath.Join(home, "daemon", "hk.sock") }

// Serve is Run, with the owner's routes on the home folder's socket, and the read-only ones on a TCP address if there is one.
func (d *Daemon) Serve(ctx context.Context, address string) error {
	path := Socket(d.manager.Store.Home)
	if len(path) > maxSocketPath {
		return provisioner.Refuse(fmt.Errorf("%s is too long for a socket's path, which has at most %d bytes: set HK_HOME to a shorter path or link", path, maxSocketPath))
	}
	// The folder keeps others out, also in the moment before the socket has its mode.
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Chmod(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return provisioner.Refuse(fmt.Errorf("a daemon is running for %s already", d.manager.Store.Home))
	}
	defer func() { _ = lock.Unlock() }()
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	serve := func(network, address string, routes http.Handler) (stop func(), err error) {
		listener, err := net.Listen(network, address)
		if err != nil {
			return nil, provisioner.Refuse(err)
		}
		d.Log.Info("listening", "address", listener.Addr().String())
		server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
		go func() { _ = server.Serve(listener) }()
		return func() { _, _ = server.Close(), listener.Close() }, nil
	}
	stop, err := serve("unix", path, d.control())
	if err != nil {
		return err
	}
	defer stop()
	if err := os.Chmod(path, 0o600); err != nil {
		return err
	}
	if address != "" {
		stop, err := serve("tcp", address, d.readOnly())
		if err != nil {
			return err
		}
		defer stop()
	}
	d.Run(ctx)
	d.Log.Info("stopped")
	return nil
}
