//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

const pollInterval = 20 * time.Millisecond

// exclusively calls f while no other Up or Down runs.
func exclusively(ctx context.Context, f func() error) error {
	if err := requireRoot(); err != nil {
		return err
	}
	lock := flock.New(commandLock)
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return err
	}
	return errors.Join(f(), lock.Close())
}

// becomeServer takes serverLock for the rest of this process's life. It is a
// record lock because the kernel says who holds one: unlike a pid file, it
// cannot name a process that is not the lab.
func becomeServer() error {
	fd, err := unix.Open(serverLock, unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return fmt.Errorf("open %s: %w", serverLock, err)
	}
	if err := unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		return fmt.Errorf("another lab is running: %w", err)
	}
	return nil
}

// serverPID returns the background process, or 0 if there is none.
func serverPID() (int, error) {
	file, err := os.Open(serverLock)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := errors.Join(unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock), file.Close()); err != nil {
		return 0, err
	}
	if lock.Type == unix.F_UNLCK {
		return 0, nil
	}
	if lock.Pid <= 0 {
		return 0, errors.New("a lab is running in another process namespace")
	}
	return int(lock.Pid), nil
}
